"""Follows one worker's memory, step by step, and enforces `--memory-limit`."""

from bench._api.engine import AllocatorPeaks
from bench._probes.gpu import DeviceMemory
from bench._probes.rss import RssProbe, open_rss_probe
from bench._record.events import Memory
from bench._runner.measure.context import ReadyVariant
from bench._runner.process.faults import WorkerFault


def peak_within(rss: RssProbe, limit_bytes: int | None, at_least: int = 0) -> int:
    peak = max(rss.poll(), at_least)
    if limit_bytes is not None and peak > limit_bytes:
        raise WorkerFault(
            "out-of-memory",
            f"It reached {peak >> 20} MiB, over the limit of {limit_bytes >> 20} MiB.",
            "Raise --memory-limit.",
        )
    return peak


class MemoryWatch:
    def __init__(self, pid: int, ready: ReadyVariant, limit_bytes: int | None) -> None:
        self._rss = open_rss_probe(pid, counts_worker=not ready.host.worker_is_client)
        self._gpu = DeviceMemory(ready.card, pid) if ready.card else None
        self._why_no_card = ready.why_no_card
        self._limit = limit_bytes

    def begin_step(self) -> None:
        self._rss.reset()
        if self._gpu:
            self._gpu.reset()

    def poll(self, at_least: int = 0) -> int:
        if self._gpu:
            self._gpu.poll()
        return peak_within(self._rss, self._limit, at_least)

    def end_step(self, allocator: AllocatorPeaks | None, child_peak: int | None = None) -> Memory:
        rss, gpu = self.poll(child_peak or 0), self._gpu
        if gpu:
            gpu.finish_step()
        self._rss.reset()
        return Memory(
            resident=self._rss.poll() or None,
            rss=rss or None,
            device=gpu.device if gpu else None,
            device_growth=gpu.growth if gpu else None,
            gtt=gpu.gtt if gpu else None,
            allocated=allocator.allocated_bytes if allocator else None,
            reserved=allocator.reserved_bytes if allocator else None,
        )

    def notes(self) -> dict[str, str]:
        notes = {
            "rss": self._rss.note,
            "device": self._gpu.note if self._gpu else self._why_no_card,
        }
        return {name: note for name, note in notes.items() if note}
