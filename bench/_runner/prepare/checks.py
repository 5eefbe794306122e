"""Asks which variants can run here, before anything is downloaded."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from bench._api.engine import Device, EngineContext
from bench._api.errors import InputError
from bench._plan.variants import Variant
from bench._record.header import Failed
from bench._runner.process.faults import WorkerFault
from bench._runner.process.worker import Caller
from bench._runner.process.workspace import Workspace
from bench._worker.preparing import Checker

_AT_ONCE = 4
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
    """Each group's process takes seconds to import its runtime, so several start at once."""
    checks: dict[Variant, BackendCheck] = {}

    def check_group(waiting: list[Variant]) -> Iterator[None]:
        while waiting:
            try:
                with workspace.helper([v.spec.engine for v in waiting], waiting[0]) as worker:
                    while waiting:
                        finish = _begin_check(Caller(worker, timeout_s), waiting[0], packages)
                        yield
                        checks[waiting[0]] = finish()
                        del waiting[0]
            except WorkerFault as fault:  # The rest get a new process.
                checks[waiting.pop(0)] = BackendCheck(
                    cause=f"Checking it failed: {fault.cause}",
                    remedy=fault.remedy or _WHAT_TO_SEND,
                    is_fault=True,
                )

    groups = list(map(check_group, _sharing_a_process(variants)))
    for start in range(0, len(groups), _AT_ONCE):
        for _ in itertools.zip_longest(*groups[start : start + _AT_ONCE]):
            pass
    return checks


@contextmanager
def priming(
    forms: Mapping[Variant, str], workspace: Workspace, timeout_s: float
) -> Iterator[set[str]]:
    """Read all code once, or the first variant alone would pay for the disk.

    That goes on beside the downloads. The files that are added to the set are read at the end.
    """
    files: set[str] = set()
    with ExitStack() as stack:
        begun = []
        for group in _sharing_a_process(forms):
            targets = [target for v in group for target in (v.spec.engine, forms[v])]
            # A variant that fails here fails again in its own worker, where that is recorded.
            with suppress(WorkerFault):
                worker = stack.enter_context(workspace.helper(targets, group[0]))
                begun.append(Caller(worker, timeout_s).begin(Checker.prime, targets))
            if len(begun) > _AT_ONCE:
                _finish(begun)
                stack.close()
        yield files
        _finish(begun)
    for name in files:
        with suppress(OSError), Path(name).open("rb") as file:
            while file.read(1 << 20):
                pass


def _finish(begun: list[Callable[[], None]]) -> None:
    while begun:
        with suppress(WorkerFault):
            begun.pop()()


def _sharing_a_process(variants: Iterable[Variant]) -> list[list[Variant]]:
    groups: dict[object, list[Variant]] = {}
    for variant in variants:
        # Two runtimes may clash in one process, though each works alone.
        plugin = variant.spec.engine.partition(":")[0].partition(".")[0]
        key = (variant.python, plugin, frozenset(variant.own_environment.items()))
        groups.setdefault(key, []).append(variant)
    return list(groups.values())


def _begin_check(
    call: Caller, variant: Variant, packages: Sequence[str]
) -> Callable[[], BackendCheck]:
    spec, context = variant.spec, EngineContext(variant.options, variant.threads)
    packages = variant.own_model.spec.packages if variant.own_model else packages
    versions = call.versions([*spec.packages, *packages])
    device = call.begin(Checker.check, spec.engine, context, spec.install)

    def finish() -> BackendCheck:
        try:
            return BackendCheck(device(), versions)
        except InputError as error:
            raise InputError(f"{variant.label}: {error.cause}", error.remedy) from error
        except WorkerFault as fault:
            if fault.status != "unavailable":
                raise
            return BackendCheck(None, versions, fault.cause, fault.remedy)

    return finish
