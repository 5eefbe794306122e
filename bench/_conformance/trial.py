"""Takes one backend through a real run, with a witness around its engine."""

import json
import tempfile
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from msgspec import structs

from bench._conformance import checked_engine
from bench._plan.variants import Variant
from bench._record.record import Record
from bench._record.settings import Settings
from bench._registry import Registry
from bench._report.summary import Backend, summarize
from bench._runner.observer import Observer
from bench._runner.run import run


@dataclass(frozen=True)
class Trial:
    variant: Variant
    record: Record
    row: Backend
    notes: dict[str, list[Any]]
    """The witness's, by kind."""


def run_trial(variant: Variant, settings: Settings, registry: Registry) -> Trial:
    spec = variant.spec
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "notes.jsonl")
        file.touch()
        brief = {"engine": spec.engine, "install": spec.install, "notes": str(file)}
        # Under a name of its own, since the backend may be the reference as well.
        watched = replace(
            spec,
            name=f"{spec.name}.watched",
            engine=f"{checked_engine.__name__}:CheckedEngine",
            environment={**spec.environment, checked_engine.VARIABLE: json.dumps(brief)},
            routes=(),
            reference=False,
        )
        choice = structs.replace(variant.choice, backend=watched.name, label=variant.label)
        record = run(
            structs.replace(settings, backends=(choice,), sweeps=()),
            Path(folder, "run.jsonl"),
            replace(registry, backends=registry.backends | {watched.name: watched}),
            Observer(),
        )
        notes = defaultdict(list)
        for kind, content in map(json.loads, file.read_text().splitlines()):
            notes[kind].append(content)
    (row,) = summarize(record).backends.values()
    return Trial(variant, record, row, notes)
