"""Reduces an output to a few numbers, by which the analysis checks it with nothing to compare.

`scripts/own_checks.py` shows the room that each limit has, here and in `_analysis/faults.py`.
"""

from __future__ import annotations

import math
import zlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from bench._api.output import Output

if TYPE_CHECKING:
    from numpy.typing import NDArray

_FRAME_S = 0.01
_END_FRAMES = 2
_SOUNDING, _LOUD = 10**-3.5, 10**-2
"""As shares of the loudest frame's power."""
_STEADY_FRAMES, _STEADY_RANGE = 50, 10**0.6
"""An /s/ does not stay within 6 dB for as long."""
_HISS_HZ = 1800
_LEAST_SWING_DB = 2.0
"""Between the quartiles of the loud frames. Syllables rise and fall, and a tone does not."""
_OPENING_FRAMES = 100
_CLICK_SAMPLES = 4


@dataclass(frozen=True)
class Frames:
    """All that needs the samples. Under load, the rest can wait until the level is over."""

    checksum: int
    power: NDArray[Any]
    hertz: NDArray[Any]
    """The frequency of a tone whose samples would change as quickly."""
    edge_power: float
    """Of the last millisecond."""
    replays: bool

    @classmethod
    def of(cls, output: Output) -> Frames | None:
        """Return None for tokens, and for audio that is empty, not finite or constant."""
        import numpy as np  # It is the backend's to import, on the clock.

        size = round(_FRAME_S * output.rate)
        if output.kind != "audio" or size < 10 or output.values.size < _END_FRAMES * size:
            return None
        samples = np.ascontiguousarray(output.values, np.float32)
        checksum = zlib.crc32(samples.tobytes())
        samples = _without_last_click(samples, _END_FRAMES * size)
        frames = samples[samples.size % size :].reshape(-1, size)  # The last one is whole.
        with np.errstate(all="ignore"):
            power = frames.var(axis=1).astype(np.float64)
            steps = np.diff(frames)
            change = np.einsum("ij,ij->i", steps, steps) / size / np.maximum(power, 1e-20)
        if not (np.isfinite(change + power).all() and power.any()):
            return None
        hertz = np.arcsin(np.minimum(1, np.sqrt(change) / 2)) * output.rate / np.pi
        data, first = samples.tobytes(), int(np.argmax(power >= _LOUD * power.max()))
        start, end = (samples.itemsize * size * n for n in (first, first + _OPENING_FRAMES))
        replays = data.find(data[start:end], end) > 0
        edge = samples[-(size // 10) :].astype(np.float64) - samples.mean()
        return cls(checksum, power, hertz, float(np.mean(edge**2)), replays)

    def outline(self) -> list[float]:
        """Return the first fields of the record's `Outline`."""
        import numpy as np

        power = self.power
        is_noise = _in_hiss(power, self.hertz)
        voiced = np.where(is_noise, 0, power)
        if not voiced.any():
            return [self.checksum, 0, 0, 0, 0, round(len(power) * _FRAME_S, 2), 0]
        sounding = np.flatnonzero(voiced >= _SOUNDING * voiced.max())
        loud = voiced[voiced >= _LOUD * voiced.max()]
        level, quartiles = loud.mean(), np.quantile(loud, [0.25, 0.75])
        is_speech = _decibels(quartiles[1] / quartiles[0]) >= _LEAST_SWING_DB
        return [
            self.checksum,
            round(float(sounding[-1] - sounding[0] + 1) * _FRAME_S, 2) if is_speech else 0,
            _decibels(level),
            _decibels(voiced[-_END_FRAMES:].mean() / level),
            _decibels(0 if is_noise[-1] else self.edge_power / level),
            round(int(np.sum(is_noise & (power >= _LOUD * level))) * _FRAME_S, 2),
            int(self.replays),
        ]


def _without_last_click(samples: NDArray[Any], span: int) -> NDArray[Any]:
    """A few stray samples after a hush are a click, and no sign that speech was cut."""
    import numpy as np

    end = samples[-span:]
    is_loud = np.abs(end) > np.abs(end).max() / 10
    if not 0 < is_loud.sum() <= _CLICK_SAMPLES:
        return samples
    return np.concatenate([samples[:-span], np.where(is_loud, 0, end)])


def _in_hiss(power: NDArray[Any], hertz: NDArray[Any]) -> NDArray[Any]:
    import numpy as np
    from numpy.lib.stride_tricks import sliding_window_view

    if len(power) < _STEADY_FRAMES:
        return np.zeros(len(power), bool)
    windows = sliding_window_view(power, _STEADY_FRAMES)
    begins = windows.max(axis=1) < _STEADY_RANGE * windows.min(axis=1)
    begins &= sliding_window_view(hertz, _STEADY_FRAMES).mean(axis=1) > _HISS_HZ
    return np.convolve(begins, np.ones(_STEADY_FRAMES)) > 0


def _decibels(ratio: float) -> float:
    return round(10 * math.log10(max(ratio, 1e-12)), 1)
