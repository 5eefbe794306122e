"""The check that every output gets, scored or not. Its length is judged in the analysis."""

import numpy as np

from bench._api.output import Output

_SILENT_RMS = 1e-4  # -80 dB of full scale; Kokoro speaks at about -26.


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
