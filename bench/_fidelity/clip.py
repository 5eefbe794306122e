"""Describes one output by itself: what kind of sound it is, its pace, clicks and fingerprint.

`scripts/false_alarms.py` tries it on clean speech.
"""

import itertools
import math
import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bench._api.output import Output
from bench._fidelity.spectra import HOP_S, band_power, decibels, frames_in, sounding, speech_level
from bench._fidelity.waveform import Floats, Unusable, Waveform
from bench._record.events import FINGERPRINT_STEPS_PER_DB, Click, Clip
from bench._record.scenarios import NOVEL

_TOP_HZ = 8000
"""Every usual sample rate reaches it, so that a fingerprint does not depend on the rate."""

Sound = Literal["speech", "noise", "tone"]

_LEAST_SWING_DB = 8.0
"""Syllables make the level rise and fall. Unbroken noise and held notes do not."""
_MOST_TONE_BANDS = 10.0
_MOST_SPEECH_BANDS = 16.0
"""A hum fills about five bands, speech up to twelve, and white noise nearly thirty."""
_EDGE_S = 0.05
_SILENCE_DB, _PAUSE_DB = -35.0, -25.0

# How many English characters take as long to say as one of these.
_SPOKEN_LENGTH = {"CJK": 3.2, "HIRAGANA": 1.9, "KATAKANA": 1.9, "HANGUL": 2.5, "DIGIT": 5.0}

_PLAIN = re.compile(r"""["'“‘(¿¡]?(?:[^\W\d_]|['’\-，。、\u0900-\u0dff])+[.,;:!?…"'”’)！？]{0,3}""")
_SPELLED = 4

# The fingerprint's grid.
_GRID_SLICES = 16
_GRID_BANDS = 4
_GRID_FLOOR_DB = -40.0

# Glottal pulses are jumps too, but each has another within the period of the lowest voice.
_AROUND_MS = 20
_WIDEST_MS = 2
_LEAST_HEIGHT = 0.1
"""Of the speech's RMS level."""
_PROMINENCE = 10.0
_AT_ONSET = 3.0
"""The release of a stop such as /p/ reaches a prominence of 15, but more sound follows it than
went before. A jump at such an onset must be this many times as prominent."""
_PROMINENCE_AT_SEAM = 4.0
_FEW_SEAMS, _LEAST_SHARE_OF_SEAMS = 5, 0.05
"""A stop may fall on one of many seams by chance, so there fainter clicks must recur."""
_END_S = 0.01
_SILENT_SHARE = 0.03


def describe(output: Output, sentence: str, text: str, seams: Collection[int] = ()) -> Clip | None:
    """Return it as the reference's, or None for tokens and for audio that is unusable."""
    if output.kind != "audio":
        return None
    try:
        audio = Waveform.of(output)
    except Unusable:
        return None
    centred = audio.samples - audio.samples.mean()
    power = band_power(centred, audio.rate, _TOP_HZ) + 1e-20
    power = power[sounding(power, _SILENCE_DB)]
    seconds, sound = len(power) * HOP_S, kind_of_sound(power)
    return Clip(
        variant=None,
        sentence=sentence,
        scenario=NOVEL,
        sound=sound,
        seconds=round(seconds, 3),
        pace=round(spoken_length(text) / seconds, 1),
        level_db=round(10 * math.log10(speech_level(power)) + audio.peak_db, 1),
        fingerprint=fingerprint(power),
        # Each change of a pure tone's pitch would count as one.
        clicks=tuple(find_clicks(audio, seams)[:20]) if sound == "speech" else (),
    )


def sounding_seconds(output: Output) -> float:
    """Return how long it sounds, without its pauses."""
    try:
        audio = Waveform.of(output)
    except Unusable:
        return 0
    power = band_power(audio.samples - audio.samples.mean(), audio.rate, _TOP_HZ) + 1e-20
    return HOP_S * int((power.sum(axis=1) > speech_level(power) * 10 ** (_PAUSE_DB / 10)).sum())


def kind_of_sound(power: Floats) -> Sound:
    """Tell speech from noise and from tones, by its power from first sound to last."""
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


def readings(text: str) -> tuple[int, int]:
    """Return its spoken length if only plain words are said, and if all else is spelled out."""
    words = text.split()
    plain = [word for word in words if _PLAIN.fullmatch(word) and not word[1:].isupper()]
    spelled = sum(map(len, words)) - sum(map(len, plain))
    letters = re.sub(r"[\W_]+", " ", " ".join(plain))
    return spoken_length(letters), spoken_length(text) + _SPELLED * spelled


def fingerprint(power: Floats) -> bytes:
    """Reduce band power to its level in a few stretches of time and frequency, gain aside.

    That is 64 bytes: enough to tell whether a sentence changed, too little to hear words.
    """
    bands = power.reshape(len(power), _GRID_BANDS, -1).sum(axis=2) / speech_level(power)
    # The stretches overlap, so that a small shift in time changes each only a little.
    places = (np.arange(len(power)) + 0.5) / len(power) * (_GRID_SLICES - 1)
    weights = np.maximum(1e-9, 1 - np.abs(places - np.arange(_GRID_SLICES)[:, None]))
    levels = decibels(weights @ bands / weights.sum(axis=1, keepdims=True), _GRID_FLOOR_DB)
    return np.round((levels - _GRID_FLOOR_DB) * FINGERPRINT_STEPS_PER_DB).astype(np.uint8).tobytes()


def find_clicks(audio: Waveform, seams: Collection[int] = ()) -> list[Click]:
    """Find jumps in the waveform that stand alone. `seams` are the samples that begin a chunk."""
    size = round(audio.rate / 1000)
    prominence = _prominence(audio, size)
    at_seams = {ms for seam in seams for ms in (seam // size, (seam + 4) // size)}
    faint = sorted(at_seams.intersection(np.flatnonzero(prominence > _PROMINENCE_AT_SEAM)))
    if len(_firsts(faint)) < max(
        min(2, len(seams) / _FEW_SEAMS), _LEAST_SHARE_OF_SEAMS * len(seams)
    ):
        faint = []
    sharp = [
        ms
        for ms in np.flatnonzero(prominence > _PROMINENCE).tolist()
        if prominence[ms] > _AT_ONSET * _PROMINENCE or not _is_onset(audio.samples, ms * size, size)
    ]
    found = _firsts(sorted([*sharp, *faint]))
    return [_placed(audio, ms * size, is_at_seam=ms in at_seams) for ms in found]


def _prominence(audio: Waveform, size: int) -> Floats:
    """Return how far each millisecond's highest jump stands above those around it."""
    # The fourth difference leaves little of a voice, and a step comes out at three times its size.
    # The padding continues the slope, since audio that was trimmed may begin inside a wave.
    padded = np.pad(audio.samples, (4, 0), "reflect", reflect_type="odd")
    jumps = np.abs(np.diff(padded, 4)) / 3
    heights = np.pad(jumps, (0, -len(jumps) % size)).reshape(-1, size).max(axis=1)
    windows = sliding_window_view(np.pad(heights, _AROUND_MS), 2 * _AROUND_MS + 1)
    apart = np.abs(np.arange(-_AROUND_MS, _AROUND_MS + 1)) >= _WIDEST_MS
    around = np.maximum(windows[:, apart].max(axis=1), 1e-9)
    return np.where(heights > _LEAST_HEIGHT * audio.speech_rms, heights / around, 0)


def _is_onset(samples: Floats, at: int, size: int) -> bool:
    near, far = _WIDEST_MS * size, _AROUND_MS * size
    before, after = samples[max(0, at - far) : max(0, at - near)], samples[at + near : at + far]
    return bool(before.size and after.size and after.std() > 2 * before.std())


def _firsts(milliseconds: Sequence[int]) -> list[int]:
    is_new = np.diff(milliseconds, prepend=-_AROUND_MS) >= _AROUND_MS
    return [int(ms) for ms in itertools.compress(milliseconds, is_new)]


def _placed(audio: Waveform, sample: int, *, is_at_seam: bool) -> Click:
    at_s, reach = round(sample / audio.rate, 3), round(_AROUND_MS * audio.rate / 1000)
    if audio.seconds - at_s < _END_S:
        return Click(at_s, "end")
    if is_at_seam:
        return Click(at_s, "seam")
    around = audio.samples[max(0, sample - reach) : sample + reach]
    is_silent = np.median(np.abs(around - np.median(around))) < _SILENT_SHARE * audio.speech_rms
    return Click(at_s, "silence" if is_silent else "speech")
