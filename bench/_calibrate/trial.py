"""What every calibration check shares: a real run, and the shape of a result."""

import tempfile
from pathlib import Path
from typing import Any

from msgspec import Struct

from bench._analysis.grouping import group
from bench._api.errors import BenchError
from bench._plan.choices import parse_choices
from bench._record.header import Settings
from bench._record.record import Record
from bench._record.scenarios import NOVEL
from bench._registry import Registry
from bench._runner.observer import Observer
from bench._runner.run import run


class Check(Struct, frozen=True):
    name: str
    measured: str
    target: str = ""
    met: bool | None = None
    """None for a figure without a target, or from too few trials to be judged."""
    figures: dict[str, float] = {}


def trial(backends: str, observer: Observer | None = None, **changes: Any) -> Record:
    """Go through the whole of `bench run`: by default the tone model, novel sentences only."""
    plain: dict[str, Any] = {"model": "tone", "scenarios": (NOVEL,), "fidelity": "none"}
    settings = Settings(backends=parse_choices(backends), **(plain | changes))
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "trial.jsonl"
        record = run(settings, out, Registry.discover(), observer or Observer())
    for log in group(record):
        if log.status != "ok":
            reason = log.failure.reason if log.failure else log.info.unavailable
            raise BenchError(f"Calibration needs `{log.label}`. {reason}", "Or use --only.")
    return record
