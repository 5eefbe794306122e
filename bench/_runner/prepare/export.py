"""Exports a model or finds the export in the cache, and measures the memory of its programs."""

import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import psutil
from msgspec.structs import replace

from bench import __version__
from bench._api.cache import file_sha256
from bench._api.engine import EngineContext
from bench._api.export import ExportStep, Program
from bench._api.model import Artifact, Weights
from bench._plan.setup import Setup
from bench._plan.variants import Variant
from bench._probes.rss import open_rss_probe
from bench._record.data import to_json
from bench._record.exports import Export, Exported, ExportedFile, StepCost
from bench._record.header import Footprint, Inspection
from bench._record.privacy import Scrubber
from bench._record.settings import Settings
from bench._runner.measure.probes import peak_within
from bench._runner.observer import Progress
from bench._runner.prepare.context import PreparationContext
from bench._runner.process.faults import LONGEST_REASON, WorkerFault
from bench._runner.process.plugin_code import source_fingerprint
from bench._runner.process.worker import Caller, Worker
from bench._runner.process.workspace import Workspace
from bench._worker.preparing import Exporting, Inspecting

_ENTRY = "exports/export.json"
_IMPORT = ExportStep("", "", "import")


class ExportFault(WorkerFault):
    """Its steps end with the one that failed."""

    def __init__(self, fault: WorkerFault, steps: list[StepCost], log: str) -> None:
        last = steps[-1]
        where = f"step `{last.step}`" + (f" of `{last.program}`" if last.program else "")
        cause = f"The export stopped in {where}, after {last.seconds:.0f} s. {fault.cause}"
        super().__init__(fault.status, cause, fault.remedy)
        self.steps, self.log = steps, log


@dataclass(frozen=True)
class Exports:
    setup: Setup
    weights: Weights
    context: PreparationContext

    def obtain(self, artifact: Artifact, variant: Variant, example: object) -> Exported:
        spec = variant.spec.export
        assert spec is not None
        form = self.setup.model.forms[variant.spec.form]
        options = {name: variant.options[name] for name in spec.options}
        context = EngineContext(options, variant.threads)
        built = []
        with self.context.workspace.exporter([spec.exporter, form], variant) as worker:
            versions = Caller(worker, self.setup.settings.workers.timeout_s).versions(spec.packages)
            versions.pop("python")

            def build(entry: Path) -> None:
                self.context.observer.say(f"Exporting for {variant.label}, once")
                folder = _folder_of(entry)
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                job = (spec.exporter, spec.install, context, form, artifact, example, folder)
                try:
                    steps, programs = self._watch(worker, lambda call: call(Exporting.begin, *job))
                    export = Export(options, versions, steps, programs, dict(_files_in(folder)))
                    entry.write_bytes(to_json(export))
                except BaseException:
                    worker.close()
                    shutil.rmtree(folder, ignore_errors=True)
                    raise
                built.append(entry)

            model = [
                self.setup.model.name,
                self.weights.sha256,
                self.weights.details,
                artifact.details,
            ]
            code = [__version__, source_fingerprint([spec.exporter, form])]
            key = [model, spec.exporter, options, versions, code, variant.own_environment]
            if (entry := self.context.cache.find(_ENTRY, key)) and not _is_whole(entry.path):
                entry.path.unlink(missing_ok=True)
            path = self.context.cache.obtain(_ENTRY, key, build).path
        return Exported(_read(path), _folder_of(path), is_fresh=bool(built))

    def _watch(
        self, worker: Worker, begin: Callable[[Caller], None]
    ) -> tuple[list[StepCost], list[Program]]:
        settings, rss = self.setup.settings, open_rss_probe(worker.pid)
        costs: list[StepCost] = []
        programs: list[Program] = []

        def poll() -> int:
            return peak_within(rss, settings.workers.memory_limit_bytes)

        call = Caller(worker, settings.workers.timeout_s, watch=poll)
        step: ExportStep | None = _IMPORT
        while step:
            rss.reset()
            start, fault = time.monotonic(), None
            try:
                if step is _IMPORT:
                    begin(call)
                while (progress := call(Exporting.advance)).program:
                    programs.append(progress.program)
                poll()
            except WorkerFault as raised:
                fault = raised
            seconds = round(time.monotonic() - start, 3)
            costs.append(StepCost(step.stage, step.program, step.step, seconds, rss.poll()))
            if fault:
                worker.close()
                raise ExportFault(fault, costs, worker.log_tail()) from fault
            step = progress.step
            if step and step.program != costs[-1].program:
                self.context.observer.stage(f"Exporting {step.program}")
            if step:
                self.context.observer.progress(step.step, Progress(step.share_done))
        return costs, programs


def _folder_of(entry: Path) -> Path:
    return entry.with_name(entry.name.partition(".")[0])


def _files_in(folder: Path) -> Iterator[tuple[str, ExportedFile]]:
    for path in sorted(filter(Path.is_file, folder.iterdir())):
        yield path.name, ExportedFile(path.stat().st_size, file_sha256(path))


def _read(entry: Path) -> Export:
    return msgspec.json.decode(entry.read_bytes(), type=Export)


def _is_whole(entry: Path) -> bool:
    folder = _folder_of(entry)
    return folder.is_dir() and dict(_files_in(folder)) == _read(entry).files


def inspect(
    files: Sequence[Path], variant: Variant, settings: Settings, context: PreparationContext
) -> Inspection:
    """Measure each program in a fresh process, and then all together.

    Raises a `WorkerFault` only if the runtime itself does not start.
    """
    observer, workspace = context.observer, context.workspace
    observer.stage(f"Measuring the memory of {variant.label}'s programs")
    alone = []
    for done, file in enumerate(files if len(files) > 1 and not settings.amount.quick else ()):
        observer.progress(file.name, Progress(done / (len(files) + 1)))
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
            figures["reason"] = Scrubber().prose(f"{doing} it failed. {fault}")[:LONGEST_REASON]
    together = Footprint(name=name, **figures)
    return Inspection(bare_bytes=bare, programs=(), together=together, versions=versions)
