"""Gives a record of minor version 0 the facts that were then left for its reader to infer.

This is the only place where the core knows what particular plugins once wrote.
"""

import dataclasses
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from bench._record.events import Event, EvidenceEvent, Process
from bench._record.header import Header, VariantInfo
from bench._workloads.soak.settings import Soak

_EVERY_SCENARIO = ("novel", "repeat", "revisit", "seen-shape", "restart")
_OWN_MODEL = (
    "A server has its own weights and voice, and its time includes HTTP and text processing."
)
_UNMARKED_END = (
    "`{label}` ends its answers by closing the connection. Unless a WAV header gives the true "
    "length, a cut stream cannot be detected, and is timed as a fast answer. Have it send chunks "
    "or a Content-Length."
)


def upgraded(header: Header, events: Sequence[Event]) -> tuple[Header, tuple[Event, ...]]:
    if header.minor:
        return header, tuple(events)
    weights = header.weights
    if weights and weights.source.startswith("recovered"):
        weights = dataclasses.replace(weights, notes=(f"The weights were {weights.source}.",))
    variants = tuple(map(_variant, header.variants))
    settings = header.settings.changed(implied=_implied(header))
    whole = replace(header, weights=weights, variants=variants, settings=settings)
    return whole, tuple(_events(header, events))


def _implied(header: Header) -> tuple[str, ...]:
    settings = header.settings
    reads_all = settings.model in ("kokoro", "piper", "gpt-sovits", "served")
    is_soak = isinstance(settings.workload, Soak)
    is_default = {
        "model": settings.model == "kokoro",
        "threads": settings.workers.threads == header.machine.cores,
        "corpus": settings.text.corpus == "default" and reads_all and not is_soak,
        "scenarios": settings.amount.scenarios == _EVERY_SCENARIO and not header.sampled,
    }
    return tuple(name for name in is_default if is_default[name])


def _variant(info: VariantInfo) -> VariantInfo:
    exporters = (item.partition(" ") for item in info.artifact.get("exported_by", "").split(", "))
    info = replace(info, exported_with={name: version for name, _, version in exporters if name})
    if info.device and info.device.is_external:
        device = dataclasses.replace(info.device, remedy="see its `command`")
        return replace(info, runs_in="elsewhere", device=device)
    return replace(info, runs_in="child") if info.takes_text else info


def _events(header: Header, events: Sequence[Event]) -> Iterator[Event]:
    servers = {variant.label for variant in header.variants if variant.takes_text}
    served = {e.id for e in events if isinstance(e, Process) and e.variant in servers}
    for event in events:
        if isinstance(event, EvidenceEvent) and event.process in served:
            is_marked = event.evidence.details.get("marks_its_end", True)
            notes = (_OWN_MODEL,) if is_marked else (_OWN_MODEL, _UNMARKED_END)
            event = replace(event, evidence=dataclasses.replace(event.evidence, notes=notes))
        yield event
