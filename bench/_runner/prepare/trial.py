"""Starts a backend once before timing, where only running it shows what it reads and uses."""

from contextlib import suppress
from dataclasses import replace

from bench._api.engine import Device
from bench._probes.family import Family
from bench._probes.gpu import Card, NoCard, open_card
from bench._runner.measure.context import ReadyVariant, RunContext
from bench._runner.measure.measured_process import MeasuredProcess
from bench._runner.process.faults import WorkerFault
from bench._runner.process.workspace import variant_environment


def try_out(ready: ReadyVariant, context: RunContext) -> ReadyVariant:
    """Leave its files downloaded and in the page cache. Return it with the device that it used."""
    cards = _first_cards(ready) if ready.device.kind == "cpu" else {}
    # In a container the driver lists host process ids, and a stranger's may equal ours.
    strangers = {kind: set(card.processes() or {}) for kind, card in cards.items()}
    process = MeasuredProcess.unrecorded(ready, context)
    try:
        process.start(context.workspace.new_folder())
        device = process.engine.check()
        ours = {(pid := process.engine.worker.pid), *Family(pid).descendants()}
        for kind, card in cards.items():
            if device.kind == "cpu" and (ours - strangers[kind]).intersection(
                card.processes() or {}
            ):
                device = Device(kind)
    except WorkerFault:  # It will fail again in the run, where that is recorded.
        return ready
    finally:
        process.close()
    return replace(ready, device=device, card=None, why_no_card="").with_card()


def _first_cards(ready: ReadyVariant) -> dict[str, Card]:
    cards = {}
    for kind in ("cuda", "rocm"):
        with suppress(NoCard):
            cards[kind] = open_card(Device(kind), variant_environment(ready.variant))
    return cards
