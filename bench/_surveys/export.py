"""`bench export`: exports each variant, or inspects programs, without timing any speech."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from bench._api.errors import InputError
from bench._plan.routes import exporting_options, require_exportable
from bench._plan.setup import Setup, set_up
from bench._plan.variants import Variant
from bench._record.exports import Exported, ExportOutcome, ExportResults
from bench._record.privacy import Scrubber
from bench._record.settings import Choice, Settings
from bench._record.writer import refuse_unwritable_folder
from bench._registry import Registry
from bench._runner.observer import Observer
from bench._runner.prepare.context import PreparationContext
from bench._runner.prepare.export import ExportFault, Exports, inspect
from bench._runner.prepare.model_client import open_model
from bench._runner.process.faults import WorkerFault, explaining_disk_errors
from bench._runner.process.workspace import Workspace


def export_all(
    settings: Settings, out: Path | None, inspecting: bool, registry: Registry, observer: Observer
) -> ExportResults:
    setup = _set_up(settings, registry, inspecting)
    if out:
        _refuse_out(out, setup)
    outcomes = {}
    with explaining_disk_errors("export", lambda: "try again"), Workspace() as workspace:
        context = PreparationContext(workspace, observer)
        observer.stage(f"Preparing {setup.model.name}")
        with open_model(setup.model, setup.model_options, setup.language, context) as model:
            example = model.example(setup.reserved)
            artifacts = {variant: model.provide(variant) for variant in setup.variants}
        exports = Exports(setup, model.weights, context)
        for variant, artifact in artifacts.items():
            try:
                found = exports.obtain(artifact, variant, example)
            except WorkerFault as fault:
                outcomes[variant.label] = _failure(fault)
                continue
            outcome = (
                _inspected(found.programs, variant, setup, context)
                if inspecting
                else ExportOutcome()
            )
            folder = _delivered(found, out)
            outcomes[variant.label] = replace(
                outcome, folder=str(folder), cached=not found.is_fresh, export=found.export
            )
    return ExportResults(model.weights, outcomes)


def inspect_all(
    settings: Settings, files: Sequence[Path], registry: Registry, observer: Observer
) -> ExportResults:
    for file in files:
        if not file.is_file():
            raise InputError(f"There is no file {file}.", "Give --inspect exported programs.")
    setup, paths = _set_up(settings, registry, True), [file.absolute() for file in files]
    with Workspace() as workspace:
        context = PreparationContext(workspace, observer)
        found = {v.label: _inspected(paths, v, setup, context) for v in setup.variants}
    return ExportResults(None, found)


def _set_up(settings: Settings, registry: Registry, inspecting: bool) -> Setup:
    usual = [Choice(backend=name) for name, spec in registry.backends.items() if spec.export]
    choices = tuple(
        replace(choice, options=exporting_options(choice.backend, registry) | choice.options)
        for choice in settings.backends or usual[:1]
    )
    require_exportable(registry.model(settings.model), registry)
    setup = set_up(settings.changed(backends=choices, fidelity="none"), registry)
    for variant in setup.variants:
        if not (export := variant.spec.export):
            raise InputError(f"`{variant.label}` exports nothing.", "Leave out its options.")
        if inspecting and not export.inspector:
            raise InputError(f"`{variant.label}` cannot inspect files.", "Leave out --inspect.")
    return setup


def _inspected(
    files: Sequence[Path], variant: Variant, setup: Setup, context: PreparationContext
) -> ExportOutcome:
    try:
        inspection = inspect(files, variant, setup.settings, context)
    except WorkerFault as fault:
        return _failure(fault)
    reason = inspection.together.reason
    return ExportOutcome("failed" if reason else "ok", reason, inspection=inspection)


def _failure(fault: WorkerFault) -> ExportOutcome:
    scrub = Scrubber().prose
    outcome = ExportOutcome(fault.status, scrub(str(fault)))
    if isinstance(fault, ExportFault):
        return replace(outcome, steps_to_failure=fault.steps, log=scrub(fault.log))
    return outcome


def _refuse_out(out: Path, setup: Setup) -> None:
    if len(setup.variants) > 1:
        raise InputError("--out takes one export.", "Name one backend, or leave the flag out.")
    refuse_unwritable_folder(out, "--out")
    if out.is_dir() and any(out.iterdir()):
        raise InputError(f"{out} is not empty.", "Give --out a new folder.")


def _delivered(found: Exported, out: Path | None) -> Path:
    if out:
        shutil.copytree(found.folder, out, dirs_exist_ok=True)
    return out or found.folder
