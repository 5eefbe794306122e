"""Describes one output by itself: what kind of sound it is, its pace, clicks and fingerprint."""

import math
from collections.abc import Collection

from bench._api.output import Output
from bench._fidelity.clicks import find_clicks
from bench._fidelity.fingerprint import fingerprint
from bench._fidelity.likeness import kind_of_sound, speaking, spoken_length
from bench._fidelity.spectra import HOP_S, band_power, speech_level
from bench._fidelity.waveform import Unusable, Waveform
from bench._record.events import Clip
from bench._record.scenarios import NOVEL

_TOP_HZ = 8000
"""Every usual sample rate reaches it, so that a fingerprint does not depend on the rate."""


def describe(output: Output, sentence: str, text: str, seams: Collection[int] = ()) -> Clip | None:
    """Return it as the reference's, or None for tokens and for audio that is unusable."""
    if output.kind != "audio":
        return None
    try:
        audio = Waveform.of(output)
    except Unusable:
        return None
    centred = audio.samples - audio.samples.mean()
    power = speaking(band_power(centred, audio.rate, _TOP_HZ) + 1e-20)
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
