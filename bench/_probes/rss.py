"""The peak resident memory of a worker and its descendants."""

import re
import time
from contextlib import suppress
from pathlib import Path

import psutil

from bench._probes.family import Family, read_proc


class RssProbe:
    """Samples, which any system allows."""

    note: str | None = (
        "this system has no resettable high-water mark, so memory is sampled ten times a second "
        "and a briefer spike can be missed"
    )
    """How the readings fall short, if they do."""

    def __init__(self, pid: int, counts_worker: bool) -> None:
        self._pid = pid
        self._counts_worker = counts_worker
        self._peak = 0

    def poll(self) -> int:
        """Take a reading, and return the peak of this step so far."""
        total = 0
        with suppress(psutil.Error):
            worker = psutil.Process(self._pid)
            for process in [worker] * self._counts_worker + worker.children(recursive=True):
                with suppress(psutil.Error):
                    total += process.memory_info().rss
        self._peak = max(self._peak, total)
        return self._peak

    def reset(self) -> None:
        """Begin a new step."""
        self._peak = 0


def open_rss_probe(pid: int, *, counts_worker: bool = True) -> RssProbe:
    try:
        _reset_mark(pid)
    except OSError:
        return RssProbe(pid, counts_worker)
    # Sandboxes such as gVisor accept the write but keep no mark.
    return (_KernelProbe if _status(pid)[1] else RssProbe)(pid, counts_worker)


class _KernelProbe(RssProbe):
    """Reads Linux's high-water mark, which misses no spike however brief."""

    note = None

    def __init__(self, pid: int, counts_worker: bool) -> None:
        super().__init__(pid, counts_worker)
        self._family = Family(pid)
        self._shared: dict[int, int] = {}
        self._shared_at: tuple[list[int], int] | None = None

    def poll(self) -> int:
        resident, mark = _status(self._pid) if self._counts_worker else (0, 0)
        total, spike = resident, 0
        if children := self._family.descendants():
            shared = self._shared_bytes(children)
            total -= shared.get(self._pid, 0)
            for child in children:
                child_resident, child_mark = _status(child)
                total += max(0, child_resident - shared[child])
                spike = max(spike, child_mark - child_resident)
                with suppress(OSError):
                    _reset_mark(child)
        self._peak = max(self._peak, mark, total + spike)
        return self._peak

    def reset(self) -> None:
        super().reset()
        with suppress(OSError):
            _reset_mark(self._pid)

    def _shared_bytes(self, children: list[int]) -> dict[int, int]:
        """Return how much of each process's size is another's share, as after a fork.

        The kernel walks every page for this, so ask only once a second or when children change.
        """
        now = (children, int(time.monotonic()))
        if now != self._shared_at:
            self._shared_at = now
            self._shared = {child: _excess(child, "Rss", "Pss") for child in children}
            # The worker's libraries count in full, whichever rival maps them too.
            main = self._pid if self._counts_worker else max(children, key=_status)
            self._shared[main] = _excess(main, "Anonymous", "Pss_Anon")
        return self._shared


_FIELD = re.compile(rb"^(\w+):\s+(\d+) kB", re.MULTILINE)


def _excess(pid: int, whole: str, share: str) -> int:
    sizes = _sizes(pid, "smaps_rollup")
    return sizes[whole] - sizes[share] if share in sizes else 0


def _status(pid: int) -> tuple[int, int]:
    fields = _sizes(pid, "status")
    return fields.get("VmRSS", 0), fields.get("VmHWM", 0)


def _sizes(pid: int, file: str) -> dict[str, int]:
    return {
        name.decode(): int(kib) << 10 for name, kib in _FIELD.findall(read_proc(f"{pid}/{file}"))
    }


def _reset_mark(pid: int) -> None:
    with Path(f"/proc/{pid}/clear_refs").open("wb", buffering=0) as control:
        control.write(b"5")
