"""Samples: whether they are fit to be measured, how alike they are, and their WAV file."""

import wave
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench._api.output import Output

Floats = NDArray[np.float64]

_FRAME_S = 0.02
_SILENT = 1e-4  # -80 dB of full scale; Kokoro speaks at about -26.
_EDGE_FRAME_S = 0.01
# Of the loudest frame's power: -35 dB, which is above what libraries trim.
_SOUNDING = 10**-3.5


class Unusable(Exception):
    """The message says what the audio is, such as "silent"."""


@dataclass(frozen=True)
class Waveform:
    samples: Floats
    """Scaled to a peak of 1, so that no square overflows."""
    rate: float
    peak_db: float

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate

    @property
    def speech_rms(self) -> float:
        """Over the frames that sound, so that pauses and padding do not lower it."""
        size = round(_FRAME_S * self.rate)
        padded = np.pad(self.samples, (0, -len(self.samples) % size), "edge")
        power = padded.reshape(-1, size).var(axis=1)
        return float(np.sqrt(power[power >= power.mean() / 100].mean()))

    @classmethod
    def of(cls, audio: Output) -> "Waveform":
        if not 1000 <= audio.rate < np.inf:
            raise Unusable(f"sampled at {audio.rate:g} Hz")
        if not audio.values.size:
            raise Unusable("empty")
        if audio.values.size != max(audio.values.shape, default=1):
            raise Unusable("not a single channel")
        if not np.isfinite(audio.values).all():
            raise Unusable("not finite")
        samples = audio.values.astype(np.float64).ravel()
        if audio.values.dtype.kind == "i":  # PCM, whose full scale is the type's range.
            samples /= np.iinfo(audio.values.dtype).max + 1
        # By the swing, since a constant is silent too.
        if samples.max() / 2 - samples.min() / 2 < _SILENT:
            raise Unusable("silent")
        peak = np.abs(samples).max()
        return cls(samples / peak, float(audio.rate), float(20 * np.log10(peak)))


def waveform_correlation(first: Waveform, second: Waveform) -> float | None:
    """Correlate the time that both cover, unaligned, at the lower of the two sample rates."""
    coarse, fine = sorted((first, second), key=lambda waveform: waveform.rate)
    samples = fine.samples
    if coarse.rate != fine.rate:
        positions = np.arange(0, len(samples), fine.rate / coarse.rate)
        samples = np.interp(positions, np.arange(len(samples)), samples)
    shared = min(len(coarse.samples), len(samples))
    return correlation(coarse.samples[:shared], samples[:shared])


def correlation(first: Floats, second: Floats) -> float | None:
    """Return Pearson's r, or None where either side is constant."""
    if first.size < 2 or not (np.ptp(first) and np.ptp(second)):
        return None
    first, second = first - first.mean(), second - second.mean()
    scale = np.linalg.norm(first) * np.linalg.norm(second)
    return float(np.clip(np.vdot(first, second) / scale, -1, 1)) if scale else None


def find_flaw(output: Output) -> str | None:
    """The check that every output gets, scored or not. Its length is judged in the analysis."""
    if output.values.size == 0:
        return "empty"
    if output.steps and not np.isfinite(output.steps.logits).all():
        return "not finite"
    if output.kind != "audio":
        return None
    if not np.isfinite(output.values).all():
        return "not finite"
    return "silent" if output.values.std(dtype=np.float64) < _SILENT else None


def outer_silence(samples: NDArray[Any], rate: float) -> tuple[int, int]:
    """Count the samples before the first sound and after the last, which some pipelines trim."""
    size = max(1, round(_EDGE_FRAME_S * rate))
    frames = np.pad(samples, (0, -len(samples) % size)).reshape(-1, size)
    power = frames.var(axis=1, dtype=np.float64)
    sounding = np.flatnonzero(power >= power.max() * _SOUNDING)
    return int(sounding[0]) * size, max(0, len(samples) - int(sounding[-1] + 1) * size)


def write_wav(output: Output, path: Path) -> None:
    samples = np.clip(np.nan_to_num(output.values), -1, 1)
    with path.open("wb") as file, wave.open(file, "wb") as wav:
        wav.setnchannels(1)
        wav.setsampwidth(2)
        wav.setframerate(round(output.rate))
        wav.writeframes(np.round(samples * 32767).astype("<i2").tobytes())
