"""Checks every installed backend, for `bench list` and `bench doctor`."""

from bench._plan.variants import resolve
from bench._probes.limits import common_threads
from bench._record.header import Choice
from bench._registry import Registry
from bench._runner.scout import Finding, scout
from bench._runner.workspace import Workspace

_TIMEOUT_S = 120


def survey(registry: Registry) -> dict[str, Finding]:
    threads = common_threads()
    variants = [
        resolve(Choice(backend=name), name, registry, threads) for name in registry.backends
    ]
    packages = [package for model in registry.models.values() for package in model.packages]
    with Workspace() as workspace:
        findings = scout(variants, packages, workspace, _TIMEOUT_S)
    return {variant.label: findings[variant] for variant in variants}
