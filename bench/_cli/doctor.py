"""`bench doctor`."""

import argparse
import os
import sys
from collections.abc import Iterable

from bench._api.cache import Cache
from bench._api.engine import Device
from bench._cli import arguments as types


def add_to(commands: "types.Commands") -> None:
    summary = "describe this machine, and say how to get each backend running"
    types.add_command(commands, "doctor", summary, "bench doctor", execute)


def execute(arguments: argparse.Namespace) -> int:
    from bench._probes.limits import common_threads
    from bench._probes.machine import describe_machine
    from bench._probes.rss import open_rss_probe
    from bench._registry import Registry
    from bench._report.documents.inventory import doctor_document
    from bench._report.formats import terminal
    from bench._surveys.backends import survey

    registry = Registry.discover()
    checks = survey(registry)
    facts = {
        "threads": str(common_threads()),
        "GPU": _gpus(check.device for check in checks.values() if check.device),
        "peak memory": open_rss_probe(os.getpid()).note or "from the kernel's high-water mark",
    }
    cache = Cache.default().root
    terminal.draw(doctor_document(registry, checks, describe_machine(), facts, cache), sys.stdout)
    return 0


def _gpus(usable: Iterable[Device]) -> str:
    """Ask the drivers too: a card that torch cannot use is the commonest trouble."""
    from bench._probes.card import NoCard
    from bench._probes.gpu import open_card
    from bench._report.documents.provenance import device_name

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
