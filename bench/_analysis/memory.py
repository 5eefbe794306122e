"""Peak memory, over all of a variant's processes."""

from collections.abc import Iterable

from msgspec import Struct

from bench._analysis.grouping import VariantLog
from bench._record.events import Memory
from bench._record.scenarios import COLD_PARTS

PHASES = (*COLD_PARTS, "steady")


class Peaks(Struct, frozen=True):
    peak_rss_bytes: int | None = None
    peak_device_bytes: int | None = None
    peak_allocated_bytes: int | None = None
    peak_reserved_bytes: int | None = None
    peak_gtt_bytes: int | None = None
    device_growth_bytes: int | None = None

    def by_name(self) -> dict[str, int]:
        """Return the host's peak, then the best GPU figure that there is, under its own name."""
        on_gpu = {
            "GPU": self.peak_device_bytes,
            "GPU growth": self.device_growth_bytes,
            "GPU reserved": self.peak_reserved_bytes,
        }
        host = {"host": self.peak_rss_bytes} if self.peak_rss_bytes else {}
        return host | next(({name: count} for name, count in on_gpu.items() if count), {})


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


def _peaks(readings: list[Memory]) -> dict[str, int | None]:
    return {
        "peak_rss_bytes": _largest(memory.rss for memory in readings),
        "peak_device_bytes": _largest(memory.device for memory in readings),
        "peak_allocated_bytes": _largest(memory.allocated for memory in readings),
        "peak_reserved_bytes": _largest(memory.reserved for memory in readings),
        "peak_gtt_bytes": _largest(memory.gtt for memory in readings),
        "device_growth_bytes": _largest(memory.device_growth for memory in readings),
    }


def _largest(values: Iterable[int | None]) -> int | None:
    return max(filter(None, values), default=None)
