"""What every calibration check shares: a real run, and the shape of a result."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from bench._analysis.grouping import group
from bench._api.errors import BenchError
from bench._api.specs import BackendSpec
from bench._plan.choices import format_choice, parse_choices
from bench._record.header import Choice, Settings
from bench._record.record import Record
from bench._record.scenarios import NOVEL
from bench._registry import Registry
from bench._runner.observer import Observer
from bench._runner.run import run

ENOUGH_COMPARISONS = 100
ENOUGH_SLOWDOWNS = 20


class Check(Struct, frozen=True):
    name: str
    measured: str
    target: str = ""
    met: bool | None = None
    """None for a figure without a target, or one too uncertain to be judged."""
    figures: dict[str, float] = {}


def rate(name: str, hits: Sequence[bool], target: str = "", met: bool | None = None) -> Check:
    figures: dict[str, float] = {"hits": sum(hits), "of": len(hits)}
    return Check(name, f"{sum(hits)} of {len(hits)}", target, met, figures)


def false_rate(name: str, wrong: Sequence[bool]) -> Check:
    met = sum(wrong) <= 0.05 * len(wrong) if len(wrong) >= ENOUGH_COMPARISONS else None
    return rate(name, wrong, f"at most 5% of {ENOUGH_COMPARISONS} or more", met)


def instrument() -> BackendSpec:
    return next(spec for spec in Registry.discover().backends.values() if spec.planted_work)


def planted(options: Mapping[str, str], observer: Observer | None = None, **changes: Any) -> Record:
    """Run variants of the instrument, given the options of each by its label."""
    backend = instrument()
    model = next(spec for spec in Registry.discover().models.values() if backend.form in spec.forms)
    backends = ",".join(f"{label}={backend.name}[{given}]" for label, given in options.items())
    return trial(model.name, backends, observer, **changes)


def planted_servers(
    costs: Mapping[str, Mapping[str, float]], observer: Observer | None = None, **changes: Any
) -> Record:
    """Run synthetic servers, given the costs of each by its label."""
    registry = Registry.discover()
    name, start = next(
        (name, spec.planted_server)
        for name, spec in registry.backends.items()
        if spec.planted_server
    )
    choices = (Choice(name, label, start(planted)) for label, planted in costs.items())
    backends = ",".join(map(format_choice, choices))
    return trial(registry.default_model([name]), backends, observer, **changes)


def trial(model: str, backends: str, observer: Observer | None = None, **changes: Any) -> Record:
    """Go through the whole of `bench run`: by default, novel sentences only."""
    plain: dict[str, Any] = {"model": model, "scenarios": (NOVEL,), "fidelity": "none"}
    settings = Settings(backends=parse_choices(backends), **(plain | changes))
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "trial.jsonl"
        record = run(settings, out, Registry.discover(), observer or Observer())
    for log in group(record):
        if log.status != "ok":
            reason = log.failure.reason if log.failure else log.info.unavailable
            raise BenchError(f"Calibration needs `{log.label}`. {reason}", "Or use --only.")
    return record
