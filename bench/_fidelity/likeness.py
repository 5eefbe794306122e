"""Tells speech from noise and from tones, with no reference. It recognises no words."""

import unicodedata
from typing import Literal

import numpy as np

from bench._fidelity.spectra import decibels, frames_in, speech_level
from bench._fidelity.waveform import Floats

Sound = Literal["speech", "noise", "tone"]

_LEAST_SWING_DB = 8.0
"""Syllables make the level rise and fall. Unbroken noise and held notes do not."""
_MOST_TONE_BANDS = 10.0
_MOST_SPEECH_BANDS = 16.0
"""A hum fills about five bands, speech up to twelve, and white noise nearly thirty."""
_EDGE_S = 0.05
_SILENCE_DB = -35.0

# How many English characters take as long to say as one of these.
_SPOKEN_LENGTH = {"CJK": 3.2, "HIRAGANA": 1.9, "KATAKANA": 1.9, "HANGUL": 2.5, "DIGIT": 5.0}


def speaking(power: Floats) -> Floats:
    """Return the band power from the first sound to the last."""
    frames = power.sum(axis=1)
    loud = np.flatnonzero(frames >= speech_level(power) * 10 ** (_SILENCE_DB / 10))
    return power[loud[0] : loud[-1] + 1]


def kind_of_sound(power: Floats) -> Sound:
    """Judge the band power of `speaking`."""
    bands = bands_filled(power)
    if bands < _MOST_SPEECH_BANDS and swing_db(power) >= _LEAST_SWING_DB:
        return "speech"
    return "tone" if bands < _MOST_TONE_BANDS else "noise"


def bands_filled(power: Floats) -> float:
    """Return over how many of the 64 bands the loud frames spread their power."""
    frames = power.sum(axis=1, keepdims=True)
    shares = (power / frames)[frames.ravel() >= speech_level(power) / 10]
    return float(np.median(1 / (shares**2).sum(axis=1)))


def swing_db(power: Floats) -> float:
    """Return how far the level ranges, onset and decay aside."""
    edge = min(frames_in(_EDGE_S), len(power) // 4)
    levels = decibels(power[edge : len(power) - edge].sum(axis=1) / speech_level(power), -60)
    return float(np.ptp(np.quantile(levels, [0.02, 0.98])))


def spoken_length(text: str) -> int:
    """Count characters, each weighted by how long its script takes to say."""
    scripts = (unicodedata.name(sign, "").partition(" ")[0] for sign in " ".join(text.split()))
    return round(sum(_SPOKEN_LENGTH.get(script, 1) for script in scripts))
