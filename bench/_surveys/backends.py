"""Checks every installed backend, for `bench list` and `bench doctor`."""

import os
from collections.abc import Iterable, Mapping

from bench._api.engine import Device
from bench._plan.variants import resolve
from bench._probes.gpu import NoCard, open_card
from bench._probes.limits import common_threads
from bench._probes.rss import open_rss_probe
from bench._record.settings import Choice
from bench._registry import Registry
from bench._report.documents.provenance import device_name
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


def machine_facts(checks: Mapping[str, BackendCheck]) -> dict[str, str]:
    return {
        "threads": str(common_threads()),
        "GPU": _gpus(check.device for check in checks.values() if check.device),
        "peak memory": open_rss_probe(os.getpid()).note or "from the kernel's high-water mark",
    }


def _gpus(usable: Iterable[Device]) -> str:
    """Ask the drivers too: a card that torch cannot use is the commonest trouble."""

    devices = {d.kind: d for d in sorted(usable, key=lambda d: d.name) if d.kind != "cpu"}
    lines = []
    for kind in dict.fromkeys([*devices, "cuda", "rocm"]):
        try:
            card = open_card(devices.get(kind, Device(kind)), os.environ)
        except NoCard as reason:
            if kind in devices:
                lines.append(f"{device_name(devices[kind])}, with no driver figures: {reason}")
            continue
        shown = device_name(devices.get(kind, Device(kind, card.name)), card.driver)
        lines.append(shown if kind in devices else f"{shown}, which no backend can use yet")
    return "; ".join(lines) or "none found"
