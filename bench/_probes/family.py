"""A worker's descendants, such as compilers."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_KERNEL_LISTS_CHILDREN = Path(f"/proc/self/task/{os.getpid()}/children").exists()
_CPU_WINDOW_S = 0.2  # CPU times come in hundredths of a second.


class Family:
    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._known: list[int] = []
        self._listed_at: tuple[bytes, int] | None = None

    def descendants(self) -> list[int]:
        # Listing them costs a read per thread, so do it only when the system has started a
        # process, or once a second in case a container hides that.
        now = (read_proc("loadavg").rpartition(b" ")[2], int(time.monotonic()))
        if now != self._listed_at:
            self._known, self._listed_at = list(_list_descendants(self._pid)), now
        return self._known

    def cpu_s(self) -> float:
        """Return the CPU time of the descendants so far, with that of those which have ended."""
        with suppress(psutil.Error):
            ended = sum(psutil.Process(self._pid).cpu_times()[2:4])
            return float(ended + sum(cpu_seconds(self.descendants()).values()))
        return 0.0

    def busy_cores(self) -> float:
        """Watch the descendants for a moment, if there are any."""
        if not (before := cpu_seconds(self.descendants())):
            return 0.0
        start = time.monotonic()
        time.sleep(_CPU_WINDOW_S)
        after = cpu_seconds(self.descendants())
        used = sum(seconds - before.get(pid, 0) for pid, seconds in after.items())
        return max(0.0, used / (time.monotonic() - start))


def with_descendants(pids: Iterable[int]) -> set[int]:
    return {each for pid in pids for each in (pid, *Family(pid).descendants())}


def cpu_seconds(pids: Iterable[int], *, with_children: bool = True) -> dict[int, float]:
    """The children that count are those which have ended."""
    found = {}
    for pid in pids:
        with suppress(psutil.Error):
            found[pid] = sum(psutil.Process(pid).cpu_times()[: 4 if with_children else 2])
    return found


def read_proc(entry: str) -> bytes:
    try:
        return Path(f"/proc/{entry}").read_bytes()
    except OSError:  # The process has ended, or this is not Linux.
        return b""


def _list_descendants(pid: int) -> Iterator[int]:
    with suppress(OSError, psutil.Error):
        if not _KERNEL_LISTS_CHILDREN:
            # psutil reads the whole process table, which costs far more.
            yield from (child.pid for child in psutil.Process(pid).children(recursive=True))
            return
        for thread in Path(f"/proc/{pid}/task").iterdir():
            for child in map(int, read_proc(f"{pid}/task/{thread.name}/children").split()):
                yield child
                yield from _list_descendants(child)
