"""Outputs on disk, exactly as they were. Importing this imports NumPy."""

from pathlib import Path

import numpy as np

from bench._api.output import Output, Steps


def save_output(output: Output, path: Path) -> None:
    steps = vars(output.steps) if output.steps else {}
    with path.open("wb") as file:
        np.savez(file, values=output.values, rate=output.rate, kind=output.kind, **steps)


def load_output(path: Path) -> Output:
    with np.load(path, allow_pickle=False) as stored:
        steps = Steps(stored["tokens"], stored["logits"]) if "logits" in stored else None
        return Output(stored["values"], float(stored["rate"]), stored["kind"].item(), steps)
