"""Has the model provide a variant's form, and exports it if the backend needs that."""

from bench._api.model import Artifact
from bench._plan.setup import Setup
from bench._plan.variants import Variant
from bench._runner.measure.context import ReadyVariant
from bench._runner.prepare.checks import BackendCheck
from bench._runner.prepare.context import PreparationContext
from bench._runner.prepare.export import Exports
from bench._runner.prepare.model_client import ModelClient
from bench._runner.process.faults import WorkerFault


def provide(
    variant: Variant,
    check: BackendCheck,
    model: ModelClient,
    setup: Setup,
    context: PreparationContext,
) -> ReadyVariant | BackendCheck:
    if check.device is None:
        return check
    try:
        artifact, exported = model.provide(variant), None
        if variant.spec.export:
            with context.stopwatch.timing("export"):
                exports = Exports(setup, model.weights, context)
                exported = exports.obtain(artifact, variant, model.example(setup.reserved))
            versions = ", ".join(map(" ".join, exported.export.versions.items()))
            artifact = Artifact(artifact.files, artifact.details | {"exported_by": versions})
    except WorkerFault as fault:
        return BackendCheck(
            None, check.versions, fault.cause, fault.remedy, is_fault=True, status=fault.status
        )
    form = setup.model.forms[variant.spec.form]
    return ReadyVariant(variant, form, artifact, check.device, check.versions, exported).with_card()
