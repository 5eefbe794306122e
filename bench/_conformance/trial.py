"""Takes one backend through a real run, with a witness around its engine, and judges it.

Each fault is a cause and a remedy.
"""

import json
import re
import socket
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from msgspec import structs

from bench._api.specs import BackendSpec
from bench._conformance import checked_engine
from bench._plan.variants import Variant
from bench._record.record import Record
from bench._record.settings import Settings
from bench._registry import Registry
from bench._report.backend import Backend
from bench._report.summary import summarize
from bench._runner.observer import Observer
from bench._runner.run import run

_LEAST_WORK_MS = 10
_PATH = re.compile(r"(?<![\w.:/])(?:[A-Za-z]:\\|~?/)[^\s/\\]+[/\\]")
_REMEDIES = {
    "fallback": "Mend what `evidence` reads back, or raise `Unavailable` from `check`.",
    "failed": "Mend the engine's method for that phase.",
}

# In a fresh process: the caller's has imported who knows what.
_PROGRAM = """
import pkgutil, sys, bench
before = set(sys.modules)
list(pkgutil.resolve_name(sys.argv[1]).bench_backends())
new = (m for name, m in list(sys.modules.items()) if name not in before and "." not in name)
print("\\nimported:", *(m.__name__ for m in new if getattr(m, "__file__", None)))
"""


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


def find_faults(trial: Trial, *, allow_differs: bool) -> Iterator[str]:
    yield from trial.notes["fault"]
    if trial.row.status != "ok":
        yield from trial.notes["fatal"] or [_failure(trial)]
        return
    for kind, count in trial.row.course.failed_requests.items():
        yield f"{count} of its requests failed with {kind}. Mend that: it could never win."
    yield from _untimed_work(trial)
    yield from _output(trial, allow_differs)
    yield from _evidence(trial)


def _failure(trial: Trial) -> str:
    row, failure = trial.row, trial.row.course.failure
    where = f" in the phase `{failure.phase}`" if failure else ""
    log = f"\nIts log ends:\n{failure.log}" if failure and failure.log else ""
    parts = [f"Its status is {row.status}{where}:", row.reason, _REMEDIES.get(row.status)]
    return " ".join(filter(None, parts)) + log


def _untimed_work(trial: Trial) -> Iterator[str]:
    # Its quickest, since a busy machine only ever adds time.
    staging, timed = min(trial.notes["stage_ms"]), trial.row.times.novel.median_ms or 0
    if staging > max(timed, _LEAST_WORK_MS):
        yield (
            f"`stage` takes {staging:.0f} ms off the clock, and `synthesize` {timed:.0f} ms on it. "
            "Do the model's work in `synthesize`."
        )


def _output(trial: Trial, allow_differs: bool) -> Iterator[str]:
    fidelity, inputs = trial.row.fidelity, dict[str, str]()
    if any(inputs.setdefault(output, name) != name for name, output in trial.notes["spoken"]):
        yield "Two sentences gave the very same output. Have `synthesize` read each new request."
    deviations = ", ".join(fidelity.deviations)
    if fidelity.grade == "broken":
        yield f"Its output is broken ({deviations}). Check its `rate`, scale and length."
    elif fidelity.grade == "differs" and not allow_differs:
        yield (
            f"Its output differs from the reference's ({deviations}). If that is meant, as with "
            "quantised weights, pass `allow_differs=True`."
        )
    elif not fidelity.sentences:
        why = " ".join([f"{fidelity.reason}.", *trial.record.header.notes])
        yield f"Its output was never graded: {why} Name a backend that works as `reference`."


def _evidence(trial: Trial) -> Iterator[str]:
    first, *later = trial.notes["settings"]
    if not first:
        yield "`Evidence.settings` is empty, so nothing proves what ran. Read a setting back."
    for name in sorted({name for settings in (first, *later) for name in settings}):
        if any(settings.get(name) != first.get(name) for settings in later):
            yield (
                f"The setting `{name}` changes between readings, so `bench decide` would see "
                "several backends. Move it to `Evidence.details`."
            )
        elif what := _of_the_machine(name, first.get(name), trial):
            yield (
                f"The setting `{name}` holds {what}, so `bench decide` could not pool it with "
                "other machines. Move it to `Evidence.details` or `Evidence.versions`."
            )


def _of_the_machine(name: str, value: object, trial: Trial) -> str | None:
    row, machine = trial.row, trial.record.header.machine
    if isinstance(value, str) and _PATH.search(value):
        return "a path"
    if (name, value) in trial.variant.options.items():
        return None  # The user chose it.
    if row.variant.device and value == row.variant.device.kind:
        return None  # A host may well be called `rocm`.
    counts = (row.variant.threads, machine.cores, machine.logical_cpus)
    if re.search("thread|cores|cpus", name) and str(value) in map(str, counts):
        return "a number of threads or cores"
    facts = {
        socket.gethostname(): "the host's name",
        machine.cpu: "the processor's name",
        row.variant.device.name if row.variant.device else "": "the device's name",
    }
    if not trial.variant.spec.export:  # An exporter's version is a property of its files.
        facts |= dict.fromkeys(row.variant.versions.values(), "a version")
    return facts.get(value) if value and isinstance(value, str) else None


def heavy_imports(backend: BackendSpec) -> Iterator[str]:
    """Find what a backend's plugin makes every command import."""
    entries = entry_points(group="bench")
    # A plugin's own modules may be heavy, but then what they import is named.
    own = [backend.engine.partition(":")[0], *(entry.module for entry in entries)]
    light = {"numpy", "pluggy", *sys.stdlib_module_names, *(name.partition(".")[0] for name in own)}
    for entry in (entry for entry in entries if backend.name in _offered(entry)):
        done = subprocess.run(
            [sys.executable, "-c", _PROGRAM, entry.value],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        names = done.stdout.rpartition("imported:")[2].split()
        heavy = sorted(name for name in names if name not in light and name[0] != "_")
        if done.returncode:
            yield f"`{entry.value}` does not load in a new process. Install it.\n{done.stderr}"
        elif heavy:
            yield (
                f"`{entry.value}` imports {', '.join(heavy)}, and every command would wait for "
                'that. Import runtimes in the engine\'s module, and name it as "module:Class".'
            )


def _offered(entry: EntryPoint) -> list[str]:
    with suppress(Exception, SystemExit):  # It has no backends, or is somebody's broken plugin.
        return [spec.name for spec in entry.load().bench_backends()]
    return []
