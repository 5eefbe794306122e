"""Measures the memory of exported programs: each in a fresh process, and then all together."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import psutil
from msgspec.structs import replace

from bench._api.engine import EngineContext
from bench._plan.variants import Variant
from bench._probes.rss import open_rss_probe
from bench._record.header import Footprint, Inspection, Settings
from bench._record.privacy import Scrubber
from bench._runner.measure.memory_watch import peak_within
from bench._runner.observer import Observer
from bench._runner.process.worker import WorkerFault
from bench._runner.process.workspace import Workspace

_LONGEST_REASON = 400


def inspect(
    files: Sequence[Path],
    variant: Variant,
    settings: Settings,
    workspace: Workspace,
    observer: Observer,
) -> Inspection:
    """Raises a `WorkerFault` only if the runtime itself does not start."""
    observer.stage(f"Measuring the memory of {variant.label}'s programs")
    alone = []
    for done, file in enumerate(files if len(files) > 1 and not settings.quick else ()):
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

        def ask(op: str, **args: object) -> Any:
            reply = worker.call(op, args, settings.timeout_s, watch=peak)
            return reply.fields["result"]

        def peak() -> int:
            return peak_within(rss, settings.memory_limit_bytes)

        def above_bare() -> int:
            return max(0, process.memory_info().rss - bare)

        versions = ask("scout.versions", packages=list(spec.packages))
        context = asdict(EngineContext(variant.options, variant.threads))
        ask("inspect.begin", inspector=spec.export.inspector, install=spec.install, context=context)
        bare: int = process.memory_info().rss
        rss.reset()
        figures: dict[str, Any] = {"file_bytes": sum(file.stat().st_size for file in files)}
        doing = "Loading"
        try:
            planned = [ask("inspect.load", file=str(file)) for file in files]
            figures["planned_bytes"] = None if None in planned else sum(planned)
            figures["after_load_bytes"], doing = above_bare(), "Running"
            for file in files:
                ask("inspect.run", file=str(file))
            figures |= {"after_run_bytes": above_bare(), "peak_bytes": max(0, peak() - bare)}
        except WorkerFault as fault:
            figures["reason"] = Scrubber().prose(f"{doing} it failed. {fault}")[:_LONGEST_REASON]
    together = Footprint(name=name, **figures)
    return Inspection(bare_bytes=bare, programs=(), together=together, versions=versions)
