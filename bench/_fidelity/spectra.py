"""Audio as power in mel bands, on a grid of seconds and hertz that any sample rate shares."""

import numpy as np
from numpy.typing import NDArray

from bench._fidelity.waveform import Floats

HOP_S = 0.00625
BANDS = 64
_WINDOW_S = 0.05
_BLOCK_FRAMES = 512
_CEPSTRA = 5
_ENVELOPE_FLOOR_DB = -45.0


def frames_in(seconds: float) -> int:
    return round(seconds / HOP_S)


def decibels(power: Floats, floor_db: float) -> Floats:
    """The floor is added, not clipped to, so that faint detail fades out smoothly."""
    return 10 * np.log10(power + 10 ** (floor_db / 10))


def band_power(samples: Floats, rate: float, top_hz: float) -> Floats:
    """Return frames x bands. A frame's bands add up to its mean square below `top_hz`."""
    size = round(_WINDOW_S * rate)
    window = np.hanning(size + 1)[:-1]
    filters = _mel_filters(size, rate, top_hz) * 2 / (size * window @ window)
    starts = np.arange(0, len(samples), HOP_S * rate).round().astype(np.intp)
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, (size // 2, size)), size)
    blocks = np.split(starts, range(_BLOCK_FRAMES, len(starts), _BLOCK_FRAMES))
    return np.concatenate([np.abs(np.fft.rfft(frames[b] * window)) ** 2 @ filters for b in blocks])


def _mel_filters(size: int, rate: float, top_hz: float) -> Floats:
    hertz = np.fft.rfftfreq(size, 1 / rate)
    position = (BANDS - 1) * np.log1p(hertz / 700) / np.log1p(top_hz / 700)
    triangles = np.maximum(0, 1 - np.abs(position[:, None] - np.arange(BANDS)))
    triangles[hertz > top_hz] = 0
    triangles[0] /= 2  # Every other bin stands for a negative frequency as well.
    return np.asarray(triangles)


def speech_level(power: Floats) -> float:
    """Return the mean power of the frames that sound, which pauses and padding do not lower."""
    return float(power.sum(axis=1)[_active(power)].mean())


def _active(power: Floats) -> NDArray[np.bool_]:
    frames = power.sum(axis=1)
    return np.asarray(frames >= frames.mean() / 100)


def sounding(power: Floats, silence_db: float, margin_s: float = 0) -> slice:
    """Return the frames from the first sound to the last, with a margin at each end."""
    loud = np.flatnonzero(power.sum(axis=1) >= speech_level(power) * 10 ** (silence_db / 10))
    kept = frames_in(margin_s)
    return slice(max(int(loud[0]) - kept, 0), int(loud[-1]) + 1 + kept)


def envelope(power: Floats) -> Floats:
    """Return unit vectors that say which sound each frame holds, more than who speaks it.

    Low cepstra leave out the pitch, and removing their mean leaves out most of the timbre.
    """
    cosines = np.cos(np.pi / BANDS * np.outer(np.arange(BANDS) + 0.5, np.arange(_CEPSTRA)))
    cepstra = decibels(power, _ENVELOPE_FLOOR_DB) @ cosines / BANDS
    cepstra -= cepstra[_active(power)].mean(axis=0)
    # Half-whitened, or loudness alone would decide. The constants keep a steady sound from being
    # scaled up until its rounding errors matter.
    cepstra /= np.sqrt(np.sqrt((cepstra**2).mean(axis=0)) + 0.5)
    vectors = np.column_stack([cepstra, np.full(len(cepstra), 0.5)])
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
