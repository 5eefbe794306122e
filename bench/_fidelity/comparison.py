"""Measures how two waveforms differ. What the figures mean is left to `speech`."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bench._fidelity.spectra import (
    HOP_S,
    band_power,
    decibels,
    envelope,
    frames_in,
    sounding,
    speech_level,
)
from bench._fidelity.waveform import Floats, Waveform, correlation, outer_silence

# Levels are relative to the reference's speech level.
_DETAIL_FLOOR_DB = -45.0
_NOISE_FLOOR_DB = -80.0
_SILENCE_DB = -45.0
_SPEECH_DB = -20.0
_DROP_DB = 15.0

_WORD_S = 0.2
_KEPT_SILENCE_S = 0.25
_LEAST_TRIMMED_S = 0.05
_HIGHEST_RATE = 48_000
_TINY = 1e-20  # Keeps every ratio of powers finite.

_REACH = frames_in(2.0)
# Free warping can bend one sentence into a fair likeness of any other.
_WARP_COST = 0.3
_BOTH, _REFERENCE_ONLY, _OUTPUT_ONLY = range(3)


@dataclass(frozen=True)
class Worst:
    """A measure in the word-long stretch where it peaks, and the reference's time there."""

    value: float
    at_s: float


@dataclass(frozen=True)
class AudioDifference:
    reference_s: float
    extra_s: float
    """How much longer the output is, silence included."""
    extra_speech_s: float
    """The same without the silence that only one of them has at its ends."""
    gain_db: float
    peak_db: float
    """The change in the highest sample, gain aside: clipping lowers it and a click raises it."""
    noise_db: float
    """Steady sound that the output adds, relative to its speech."""
    spectral_correlation: float | None
    distance_db: float
    """The mean over speech of the spectra's RMS difference, gain and steady noise aside."""
    typical_distance_db: float
    """Its lower quartile, which a faulty word does not move."""
    intact_distance_db: float
    """Its median over the speech that both have."""
    likeness: float
    """The mean cosine between the envelopes: near 1 for the same words, in any voice."""
    retimed_s: float
    """The speech, in either signal, that the alignment left without a partner."""
    local_distance_db: Worst
    local_unlikeness: Worst
    missing_s: Worst
    """Speech of the reference that the output skips or leaves silent."""


def compare(whole_output: Waveform, whole_reference: Waveform) -> AudioDifference:
    output, _ = _trimmed_like(whole_output, whole_reference)
    reference, trimmed_s = _trimmed_like(whole_reference, whole_output)
    top_hz = min(output.rate, reference.rate, _HIGHEST_RATE) / 2
    output_power, output_level, _ = _normalised(output, top_hz)
    reference_power, reference_level, start_s = _normalised(reference, top_hz)
    start_s += trimmed_s

    output_sounds, reference_sounds = envelope(output_power), envelope(reference_power)
    path = align(reference_sounds, output_sounds)
    paired = path.reference_advances & path.output_advances

    # From here on, arrays have one row for each step of the path.
    likeness = (output_sounds[path.output] * reference_sounds[path.reference]).sum(axis=1)
    got, wanted = output_power[path.output], reference_power[path.reference]
    gain = got[paired].sum() / wanted[paired].sum()
    got /= gain
    noise = _added_noise(got[paired], wanted[paired])

    got_db, wanted_db = (decibels(power.sum(axis=1), _NOISE_FLOOR_DB) for power in (got, wanted))
    expected = path.reference_advances & (wanted_db > _SPEECH_DB)
    speech = expected | (path.output_advances & (got_db > _SPEECH_DB))
    missing = expected & (~paired | (got_db < wanted_db - _DROP_DB))
    # Skipped silence is a matter of length, whatever frame it was held against.
    distance = _distance_db(got, wanted, noise) * (paired | speech)

    intact = speech & paired & ~missing

    def worst(values: Floats) -> Worst:
        steps = min(frames_in(_WORD_S), len(values))
        sums = np.convolve(values, np.ones(steps), "valid")
        first = int(sums.argmax())
        return Worst(float(sums[first]) / steps, start_s + int(path.reference[first]) * HOP_S)

    gain_db = float(10 * np.log10(gain)) + output_level - reference_level
    return AudioDifference(
        reference_s=whole_reference.seconds,
        extra_s=whole_output.seconds - whole_reference.seconds,
        extra_speech_s=output.seconds - reference.seconds,
        gain_db=gain_db,
        peak_db=output.peak_db - reference.peak_db - gain_db,
        noise_db=float(decibels(noise.sum(), _NOISE_FLOOR_DB)),
        spectral_correlation=correlation(
            decibels(got, _DETAIL_FLOOR_DB), decibels(wanted, _DETAIL_FLOOR_DB)
        ),
        distance_db=float(distance[speech].mean()),
        typical_distance_db=float(np.quantile(distance[speech], 0.25)),
        intact_distance_db=float(np.median(distance[intact if intact.any() else speech])),
        likeness=float(likeness[speech].mean()),
        retimed_s=float((speech & ~paired).sum()) * HOP_S,
        local_distance_db=worst(distance),
        local_unlikeness=worst((1 - likeness) * speech),
        missing_s=worst(np.where(missing, _WORD_S, 0.0)),
    )


def _trimmed_like(waveform: Waveform, other: Waveform) -> tuple[Waveform, float]:
    """Drop the silence at its ends that the other lacks. Also return the seconds dropped first.

    Sound that lined up with such silence would be taken for noise. Only the longer of the two is
    trimmed, since hiss hides silence too.
    """
    own, others = (np.divide(outer_silence(w.samples, w.rate), w.rate) for w in (waveform, other))
    excess, spare = np.maximum(own - others, 0), waveform.seconds - other.seconds
    if min(excess.sum(), spare) < _LEAST_TRIMMED_S:
        return waveform, 0
    first, last = np.round(excess * min(1, spare / excess.sum()) * waveform.rate).astype(int)
    samples = waveform.samples[first : len(waveform.samples) - last]
    return replace(waveform, samples=samples), float(first / waveform.rate)


def _normalised(waveform: Waveform, top_hz: float) -> tuple[Floats, float, float]:
    """Return the sounding part's band power at unit level, its level in dB, and its start."""
    power = band_power(waveform.samples, waveform.rate, top_hz) + _TINY
    span = sounding(power, _SILENCE_DB, _KEPT_SILENCE_S)
    level = speech_level(power[span])
    return power[span] / level, float(10 * np.log10(level)) + waveform.peak_db, span.start * HOP_S


def _added_noise(output: Floats, reference: Floats) -> Floats:
    """Return each band's excess power, read where the reference is quietest in that band."""
    quietest = np.argsort(reference, axis=0, kind="stable")[: len(reference) // 8 + 1]
    excess = np.median(np.take_along_axis(output - reference, quietest, axis=0), axis=0)
    # Of two draws of the same hiss, either is the louder where the other happens to dip.
    risen = np.quantile(output, 1 / 16, axis=0) > 3 * np.quantile(reference, 1 / 16, axis=0)
    noise = np.where(risen, np.maximum(excess, 0), 0)
    # Speech that lines up with the reference's silence is not noise: noise never pauses.
    ceiling = 3 * np.quantile(output.sum(axis=1), 1 / 16)
    return np.asarray(noise * ceiling / max(noise.sum(), ceiling))


def _distance_db(output: Floats, reference: Floats, noise: Floats) -> Floats:
    """Return each frame's RMS difference over the bands in which either side sounds."""
    # A floor above the noise keeps one fault from being reported as two.
    floor = 10 ** (_DETAIL_FLOOR_DB / 10) + 4 * noise
    difference = 10 * np.log10((output + floor) / (reference + noise + floor))
    # Unweighted, the few bands of a pure tone would be lost among the empty ones.
    weights = 1 - floor / (np.maximum(output, reference) + floor)
    return np.asarray(np.sqrt((weights * difference**2).sum(axis=1) / (weights.sum(axis=1) + 1)))


@dataclass(frozen=True)
class Alignment:
    """A path that visits every frame of both signals in order, one entry a step."""

    reference: NDArray[np.intp]
    output: NDArray[np.intp]

    @property
    def reference_advances(self) -> NDArray[np.bool_]:
        return np.diff(self.reference, prepend=-1) > 0

    @property
    def output_advances(self) -> NDArray[np.bool_]:
        return np.diff(self.output, prepend=-1) > 0


def align(reference: Floats, output: Floats) -> Alignment:
    """Find the cheapest path through two sequences of unit vectors, by cosine distance.

    This is dynamic time warping inside a band, so that time and memory grow linearly with length.
    """
    rows, columns = len(reference), len(output)
    if rows == 1:
        return Alignment(np.zeros(columns, np.intp), np.arange(columns))
    # Wide enough that consecutive rows overlap, however steep the diagonal.
    width = min(columns, 2 * (_REACH + columns // (rows - 1)))
    centres = np.linspace(0, columns - 1, rows).astype(np.intp)
    firsts = np.clip(centres - width // 2, 0, columns - width)

    moves = np.empty((rows, width), np.int8)
    totals = np.full(columns + 1, np.inf)  # Column j of the row above is at j + 1.
    totals[0] = 0
    for row, first in enumerate(firsts):
        cost = 1 - output[first : first + width] @ reference[row]
        diagonal = totals[first : first + width]
        vertical = totals[first + 1 : first + width + 1] + _WARP_COST
        # Steps along the row depend on each other, but unroll into a running minimum.
        along = np.cumsum(cost + _WARP_COST)
        entering = np.minimum(diagonal, vertical) + cost - along
        best = np.minimum.accumulate(entering)
        moves[row] = np.where(diagonal <= vertical, _BOTH, _REFERENCE_ONLY)
        moves[row, best < entering] = _OUTPUT_ONLY
        totals[first] = np.inf
        totals[first + 1 : first + width + 1] = best + along
    return _trace_back(moves, firsts, columns)


def _trace_back(moves: NDArray[np.int8], firsts: NDArray[np.intp], columns: int) -> Alignment:
    row, column = len(moves) - 1, columns - 1
    steps = []
    while row >= 0:
        steps.append((row, column))
        move = int(moves[row, column - firsts[row]])
        row -= move != _OUTPUT_ONLY
        column -= move != _REFERENCE_ONLY
    reference, output = np.array(steps[::-1], np.intp).T
    return Alignment(reference, output)
