"""The check that every output gets, scored or not. Its length is judged in the analysis."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench._api.output import Output

_SILENT_RMS = 1e-4  # -80 dB of full scale; Kokoro speaks at about -26.
_FRAME_S = 0.01
# Of the loudest frame's power: -35 dB, which is above what libraries trim.
_SOUNDING = 10**-3.5


def find_flaw(output: Output) -> str | None:
    if output.values.size == 0:
        return "empty"
    if output.steps and not np.isfinite(output.steps.logits).all():
        return "not finite"
    if output.kind != "audio":
        return None
    if not np.isfinite(output.values).all():
        return "not finite"
    return "silent" if output.values.std(dtype=np.float64) < _SILENT_RMS else None


def outer_silence(samples: NDArray[Any], rate: float) -> tuple[int, int]:
    """Count the samples before the first sound and after the last, which some pipelines trim."""
    size = max(1, round(_FRAME_S * rate))
    frames = np.pad(samples, (0, -len(samples) % size)).reshape(-1, size)
    power = frames.var(axis=1, dtype=np.float64)
    sounding = np.flatnonzero(power >= power.max() * _SOUNDING)
    return int(sounding[0]) * size, max(0, len(samples) - int(sounding[-1] + 1) * size)
