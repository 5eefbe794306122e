"""Finds clicks: jumps in the waveform that stand alone. `scripts/false_alarms.py` tries it."""

import itertools
from collections.abc import Collection, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bench._fidelity.waveform import Floats, Waveform
from bench._record.events import Click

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
_SILENCE = 0.03


def find_clicks(audio: Waveform, seams: Collection[int] = ()) -> list[Click]:
    """`seams` are the samples that begin a new chunk."""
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
    is_silent = np.median(np.abs(around - np.median(around))) < _SILENCE * audio.speech_rms
    return Click(at_s, "silence" if is_silent else "speech")
