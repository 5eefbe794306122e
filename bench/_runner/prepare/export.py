"""Exports a model in a child process, watching each step, or finds the export in the cache."""

import shutil
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import msgspec

from bench import __version__
from bench._api.cache import Cache, file_sha256
from bench._api.engine import EngineContext
from bench._api.export import ExportStep, Program
from bench._api.model import Artifact, Weights
from bench._plan.setup import Setup
from bench._plan.variants import Variant
from bench._probes.rss import open_rss_probe
from bench._record.exports import Export, ExportedFile, StepCost
from bench._runner.measure.memory_watch import peak_within
from bench._runner.observer import Observer
from bench._runner.process.plugin_code import source_fingerprint
from bench._runner.process.worker import Worker, WorkerFault
from bench._runner.process.workspace import Workspace

_ENTRY = "exports/export.json"
_ROLE = "exported/"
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
class Exported:
    export: Export
    folder: Path
    is_fresh: bool


@dataclass(frozen=True)
class Exports:
    setup: Setup
    weights: Weights
    cache: Cache
    workspace: Workspace
    observer: Observer

    def added_to(self, artifact: Artifact, variant: Variant, example: object) -> Artifact:
        """Return the artifact with the exported files. `exported_folder` finds them again."""
        found = self.obtain(artifact, variant, example)
        export = found.export
        files = {_ROLE + name: str(found.folder / name) for name in export.files}
        files |= {f"{_ROLE}program/{p.file}": str(found.folder / p.file) for p in export.programs}
        versions = ", ".join(f"{name} {version}" for name, version in export.versions.items())
        return Artifact(artifact.files | files, artifact.details | {"exported_by": versions})

    def obtain(self, artifact: Artifact, variant: Variant, example: object) -> Exported:
        spec = variant.spec.export
        assert spec is not None
        form = self.setup.model.forms[variant.spec.form]
        options = {name: variant.options[name] for name in spec.options}
        context = EngineContext(options, variant.threads)
        built = []
        with self.workspace.exporter([spec.exporter, form], variant) as worker:
            timeout_s = self.setup.settings.timeout_s
            versions = worker.ask("scout.versions", timeout_s, packages=list(spec.packages))
            versions.pop("python")

            def build(entry: Path) -> None:
                self.observer.say(f"Exporting for {variant.label}, once")
                folder = _folder_of(entry)
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                job = {"exporter": spec.exporter, "install": spec.install, "form": form}
                inputs = {
                    "context": asdict(context),
                    "artifact": asdict(artifact),
                    "example": example,
                }
                try:
                    steps, programs = self._watch(worker, job | inputs | {"folder": str(folder)})
                    export = Export(options, versions, steps, programs, dict(_files_in(folder)))
                    entry.write_bytes(msgspec.json.encode(export))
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
            if (entry := self.cache.find(_ENTRY, key)) and not _is_whole(entry.path):
                entry.path.unlink(missing_ok=True)
            path = self.cache.obtain(_ENTRY, key, build).path
        return Exported(_read(path), _folder_of(path), is_fresh=bool(built))

    def _watch(
        self, worker: Worker, job: dict[str, object]
    ) -> tuple[list[StepCost], list[Program]]:
        settings, rss = self.setup.settings, open_rss_probe(worker.pid)
        costs: list[StepCost] = []
        programs: list[Program] = []

        def poll() -> int:
            return peak_within(rss, settings.memory_limit_bytes)

        def ask(op: str, **args: object) -> dict[str, dict[str, object]]:
            reply = worker.call(f"export.{op}", args, settings.timeout_s, watch=poll)
            poll()
            return reply.fields["result"] or {}

        step: ExportStep | None = _IMPORT
        while step:
            rss.reset()
            start, fault = time.monotonic(), None
            try:
                if step is _IMPORT:
                    ask("begin", **job)
                while "program" in (reply := ask("advance")):
                    programs.append(msgspec.convert(reply["program"], Program))
            except WorkerFault as raised:
                fault = raised
            seconds = round(time.monotonic() - start, 3)
            costs.append(StepCost(step.stage, step.program, step.step, seconds, rss.poll()))
            if fault:
                worker.close()
                raise ExportFault(fault, costs, worker.log_tail()) from fault
            step = msgspec.convert(reply["next"], ExportStep) if reply else None
            if step and step.program != costs[-1].program:
                self.observer.stage(f"Exporting {step.program}")
            if step:
                self.observer.progress(step.step, step.share_done, None)
        return costs, programs


def exported_folder(artifact: Artifact) -> str | None:
    paths = (path for role, path in artifact.files.items() if role.startswith(_ROLE))
    return next((str(Path(path).parent) for path in paths), None)


def exported_programs(artifact: Artifact) -> list[Path]:
    return [Path(p) for role, p in artifact.files.items() if role.startswith(f"{_ROLE}program/")]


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
