"""Asks which variants can run here, before anything is downloaded."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from bench._api.engine import Device, EngineContext
from bench._api.errors import InputError
from bench._plan.variants import Variant
from bench._record.header import Failed
from bench._runner.measure.context import ReadyVariant
from bench._runner.process.faults import WorkerFault
from bench._runner.process.worker import Caller, Worker
from bench._runner.process.workspace import Workspace
from bench._worker.preparing import Checker

_WHAT_TO_SEND = "To report it, send this message and the output of `bench doctor`."


@dataclass(frozen=True)
class BackendCheck:
    device: Device | None = None
    versions: dict[str, str] = field(default_factory=dict)
    cause: str = ""
    remedy: str = ""
    is_fault: bool = False
    """Whether something went wrong, as opposed to the backend having declined."""
    status: Failed = "unavailable"

    @property
    def unavailable(self) -> str | None:
        return None if self.device else f"{self.cause} {self.remedy}".strip()


def check_backends(
    variants: Iterable[Variant], packages: Sequence[str], workspace: Workspace, timeout_s: float
) -> dict[Variant, BackendCheck]:
    checks: dict[Variant, BackendCheck] = {}
    for waiting in _sharing_a_process(variants):
        while waiting:
            try:
                with workspace.helper([v.spec.engine for v in waiting], waiting[0]) as worker:
                    while waiting:
                        checks[waiting[0]] = _check(worker, waiting[0], packages, timeout_s)
                        del waiting[0]
            except WorkerFault as fault:  # The rest get a new process.
                checks[waiting.pop(0)] = BackendCheck(
                    cause=f"Checking it failed: {fault.cause}",
                    remedy=fault.remedy or _WHAT_TO_SEND,
                    is_fault=True,
                )
    return checks


def prime_page_cache(
    variants: Sequence[ReadyVariant], workspace: Workspace, timeout_s: float
) -> None:
    """Read all code and weights once, or the first variant alone would pay for the disk."""
    by_variant = {ready.variant: ready for ready in variants}
    for group in _sharing_a_process(by_variant):
        targets = [target for v in group for target in (v.spec.engine, by_variant[v].form)]
        files = {file for variant in group for file in by_variant[variant].files}
        # A variant that fails here fails again in its own worker, where that is recorded.
        with suppress(WorkerFault), workspace.helper(targets, group[0]) as worker:
            Caller(worker, timeout_s)(Checker.prime, targets, sorted(files))


def _sharing_a_process(variants: Iterable[Variant]) -> list[list[Variant]]:
    groups: dict[object, list[Variant]] = {}
    for variant in variants:
        # Two runtimes may clash in one process, though each works alone.
        plugin = variant.spec.engine.partition(":")[0].partition(".")[0]
        key = (variant.python, plugin, frozenset(variant.own_environment.items()))
        groups.setdefault(key, []).append(variant)
    return list(groups.values())


def _check(
    worker: Worker, variant: Variant, packages: Sequence[str], timeout_s: float
) -> BackendCheck:
    spec, call = variant.spec, Caller(worker, timeout_s)
    versions = call.versions([*spec.packages, *packages])
    try:
        context = EngineContext(variant.options, variant.threads)
        device = call(Checker.check, spec.engine, context, spec.install)
    except InputError as error:
        raise InputError(f"{variant.label}: {error.cause}", error.remedy) from error
    except WorkerFault as fault:
        if fault.status != "unavailable":
            raise
        return BackendCheck(None, versions, fault.cause, fault.remedy)
    return BackendCheck(device, versions)
