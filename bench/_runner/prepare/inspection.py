"""Measures the memory of exported programs: each in a fresh process, and then all together."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import psutil
from msgspec.structs import replace

from bench._api.engine import EngineContext
from bench._plan.variants import Variant
from bench._probes.rss import open_rss_probe
from bench._record.header import Footprint, Inspection
from bench._record.privacy import Scrubber
from bench._record.settings import Settings
from bench._runner.measure.probes import peak_within
from bench._runner.prepare.context import PreparationContext
from bench._runner.process.faults import WorkerFault
from bench._runner.process.worker import Caller
from bench._runner.process.workspace import Workspace
from bench._worker.preparing import Inspecting

_LONGEST_REASON = 400


def inspect(
    files: Sequence[Path], variant: Variant, settings: Settings, context: PreparationContext
) -> Inspection:
    """Raises a `WorkerFault` only if the runtime itself does not start."""
    observer, workspace = context.observer, context.workspace
    observer.stage(f"Measuring the memory of {variant.label}'s programs")
    alone = []
    for done, file in enumerate(files if len(files) > 1 and not settings.amount.quick else ()):
        observer.progress(file.name, done / (len(files) + 1), None)
        alone.append(_measure(file.name, [file], variant, settings, workspace).together)
    name = "all together" if len(files) > 1 else files[0].name
    return replace(_measure(name, files, variant, settings, workspace), programs=tuple(alone))


def _measure(
    name: str, files: Sequence[Path], variant: Variant, settings: Settings, workspace: Workspace
) -> Inspection:
    spec = variant.spec
    assert spec.export and spec.export.inspector
    with workspace.helper([spec.export.inspector], variant) as worker:
        rss, process = open_rss_probe(worker.pid), psutil.Process(worker.pid)

        def peak() -> int:
            return peak_within(rss, settings.workers.memory_limit_bytes)

        def above_bare() -> int:
            return max(0, process.memory_info().rss - bare)

        call = Caller(worker, settings.workers.timeout_s, watch=peak)
        versions = call.versions(spec.packages)
        context = EngineContext(variant.options, variant.threads)
        call(Inspecting.begin, spec.export.inspector, spec.install, context)
        bare: int = process.memory_info().rss
        rss.reset()
        figures: dict[str, Any] = {"file_bytes": sum(file.stat().st_size for file in files)}
        doing = "Loading"
        try:
            planned = [call(Inspecting.load, file) for file in files]
            figures["planned_bytes"] = None if None in planned else sum(filter(None, planned))
            figures["after_load_bytes"], doing = above_bare(), "Running"
            for file in files:
                call(Inspecting.run, file)
            figures |= {"after_run_bytes": above_bare(), "peak_bytes": max(0, peak() - bare)}
        except WorkerFault as fault:
            figures["reason"] = Scrubber().prose(f"{doing} it failed. {fault}")[:_LONGEST_REASON]
    together = Footprint(name=name, **figures)
    return Inspection(bare_bytes=bare, programs=(), together=together, versions=versions)
