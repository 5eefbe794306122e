"""Peak memory, over all of a variant's processes."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from bench._analysis.grouping import VariantLog
from bench._record.events import Memory
from bench._record.scenarios import COLD_PARTS

PHASES = (*COLD_PARTS, "steady")


class MemoryKind(NamedTuple):
    field: str
    """Of `Memory`, in the record."""
    key: str
    """Of `Peaks`, in the JSON report."""
    title: str
    name: str = ""
    """In the main table, which shows the host's and the first other that has a name and a value."""
    plot: str = ""
    lasting_field: str = ""
    """What is still held after a request, where that is read apart from the peak."""


MEMORY_KINDS = (
    MemoryKind("rss", "peak_rss_bytes", "host", "host", "Host memory by phase", "resident"),
    MemoryKind(
        "device", "peak_device_bytes", "GPU, driver", "GPU", "GPU memory by phase, from the driver"
    ),
    MemoryKind("device_growth", "device_growth_bytes", "GPU, growth", "GPU growth"),
    MemoryKind("gtt", "peak_gtt_bytes", "GPU, GTT"),
    MemoryKind(
        "reserved",
        "peak_reserved_bytes",
        "GPU, reserved",
        "GPU reserved",
        "GPU memory by phase, reserved by the allocator",
    ),
    MemoryKind("allocated", "peak_allocated_bytes", "GPU, allocated"),
)


class Peaks(Struct, frozen=True):
    peak_rss_bytes: int | None = None
    peak_device_bytes: int | None = None
    peak_allocated_bytes: int | None = None
    peak_reserved_bytes: int | None = None
    peak_gtt_bytes: int | None = None
    device_growth_bytes: int | None = None

    def by_name(self) -> dict[str, int]:
        """Return the host's peak, then the best GPU figure that there is, under its own name."""
        host, *on_gpu = ((k.name, getattr(self, k.key) or 0) for k in MEMORY_KINDS if k.name)
        # A driver that reports less than the allocator holds has missed some, as on an APU.
        credible = [
            (name, count) for name, count in on_gpu if count >= (self.peak_reserved_bytes or 1)
        ]
        return {name: count for name, count in (host, *credible[:1]) if count}


class MemoryUse(Peaks, frozen=True):
    by_phase: dict[str, Peaks] = {}
    reasons: dict[str, str] = {}
    """By key, why a figure is null or approximate."""


def summarize_memory(log: VariantLog, why_none: str) -> MemoryUse:
    readings: dict[str, list[Memory]] = {phase: [] for phase in PHASES}
    for process in log.processes:
        for phase in process.phases:
            readings[phase.name].append(phase.memory)
        for sample in process.samples:
            readings.get(sample.scenario, readings["steady"]).append(sample.memory)
    readings["steady"] += (level.memory for level in log.levels)
    overall = _peaks([memory for found in readings.values() for memory in found])
    evidence_events = log.evidence_events
    notes = (
        evidence_events[-1].memory_notes
        if evidence_events and log.info.host.is_started_by_run
        else {}
    )
    reasons = {
        f"peak_{name}_bytes": notes.get(name, why_none)
        for name in ("rss", "device")
        if overall[f"peak_{name}_bytes"] is None or name in notes
    }
    by_phase = {phase: Peaks(**_peaks(found)) for phase, found in readings.items() if found}
    return MemoryUse(**overall, by_phase=by_phase, reasons=reasons)


def peaks_by_round(log: VariantLog) -> dict[int, dict[str, int]]:
    """Return each round's peaks, under the names that `Peaks.by_name` gives them."""
    rounds: dict[int, VariantLog] = defaultdict(lambda: VariantLog(log.info))
    for process in log.processes:
        rounds[process.identity.round].processes.append(process)
    if log.levels:  # A load test has one round, which its levels follow.
        rounds[0].levels = log.levels
    return {index: summarize_memory(part, "").by_name() for index, part in rounds.items()}


def _peaks(readings: list[Memory]) -> dict[str, int | None]:
    return {k.key: _largest(getattr(memory, k.field) for memory in readings) for k in MEMORY_KINDS}


def _largest(values: Iterable[int | None]) -> int | None:
    return max(filter(None, values), default=None)
