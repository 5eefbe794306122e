"""The peak resident memory of a worker and its descendants."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import psutil


class RssProbe(Protocol):
    note: str | None
    """How the readings fall short, if they do."""

    def poll(self) -> int:
        """Take a reading, and return the peak of this step so far."""

    def reset(self) -> None:
        """Begin a new step."""


def open_rss_probe(pid: int) -> RssProbe:
    try:
        _reset_mark(pid)
    except OSError:
        return SampledRss(pid)
    # Sandboxes such as gVisor accept the write but keep no mark.
    return KernelRss(pid) if _status(pid)[1] else SampledRss(pid)


class KernelRss:
    """Reads Linux's high-water mark, which misses no spike however brief."""

    note: str | None = None

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._peak = 0
        self._children: list[int] = []
        self._listed_at: tuple[bytes, int] | None = None

    def poll(self) -> int:
        resident, mark = _status(self._pid)
        shares, spike = 0, 0
        for child in self._known_children():
            child_resident, child_mark = _status(child)
            # Proportional: a pool of forked compilers shares most of its pages.
            shares += _sizes(child, "smaps_rollup").get("Pss", child_resident)
            spike = max(spike, child_mark - child_resident)
            with suppress(OSError):
                _reset_mark(child)
        self._peak = max(self._peak, mark, resident + shares + spike)
        return self._peak

    def reset(self) -> None:
        self._peak = 0
        with suppress(OSError):
            _reset_mark(self._pid)

    def _known_children(self) -> list[int]:
        # Listing them costs a read per thread, so do it only when the system has started a
        # process, or once a second in case a container hides that.
        now = (_read("loadavg").rpartition(b" ")[2], int(time.monotonic()))
        if now != self._listed_at:
            self._children, self._listed_at = list(_descendants(self._pid)), now
        return self._children


class SampledRss:
    note: str | None = (
        "this system has no resettable high-water mark, so memory is sampled ten times a second "
        "and a briefer spike can be missed"
    )

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._peak = 0

    def poll(self) -> int:
        total = 0
        with suppress(psutil.Error):
            worker = psutil.Process(self._pid)
            for process in (worker, *worker.children(recursive=True)):
                with suppress(psutil.Error):
                    total += process.memory_info().rss
        self._peak = max(self._peak, total)
        return self._peak

    def reset(self) -> None:
        self._peak = 0


_FIELD = re.compile(rb"^(VmRSS|VmHWM|Pss):\s+(\d+) kB", re.MULTILINE)
_KERNEL_LISTS_CHILDREN = Path(f"/proc/self/task/{os.getpid()}/children").exists()


def _status(pid: int) -> tuple[int, int]:
    fields = _sizes(pid, "status")
    return fields.get("VmRSS", 0), fields.get("VmHWM", 0)


def _sizes(pid: int, file: str) -> dict[str, int]:
    return {name.decode(): int(kib) << 10 for name, kib in _FIELD.findall(_read(f"{pid}/{file}"))}


def _reset_mark(pid: int) -> None:
    with Path(f"/proc/{pid}/clear_refs").open("wb", buffering=0) as control:
        control.write(b"5")


def _descendants(pid: int) -> Iterator[int]:
    with suppress(OSError, psutil.Error):
        if not _KERNEL_LISTS_CHILDREN:
            # psutil reads the whole process table, which costs far more.
            yield from (child.pid for child in psutil.Process(pid).children(recursive=True))
            return
        for thread in Path(f"/proc/{pid}/task").iterdir():
            for child in map(int, _read(f"{pid}/task/{thread.name}/children").split()):
                yield child
                yield from _descendants(child)


def _read(entry: str) -> bytes:
    try:
        return Path(f"/proc/{entry}").read_bytes()
    except OSError:  # The process has ended.
        return b""
