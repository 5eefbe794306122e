"""Checks every installed backend, for `bench list` and `bench doctor`."""

from bench._plan.variants import resolve
from bench._probes.limits import common_threads
from bench._record.header import Choice
from bench._registry import Registry
from bench._runner.prepare.checks import BackendCheck, check_backends
from bench._runner.process.workspace import Workspace

_TIMEOUT_S = 120


def survey(registry: Registry) -> dict[str, BackendCheck]:
    threads = common_threads()
    variants = [
        resolve(Choice(backend=name), name, registry, threads) for name in registry.backends
    ]
    packages = [package for model in registry.models.values() for package in model.packages]
    with Workspace() as workspace:
        checks = check_backends(variants, packages, workspace, _TIMEOUT_S)
    return {variant.label: checks[variant] for variant in variants}
