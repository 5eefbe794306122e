"""One run of the program, and its peak memory, however briefly it lives."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

_FIRST_LOOK_S = 0.0005
_MARK = re.compile(rb"^VmHWM:\s+(\d+) kB", re.MULTILINE)


class Child:
    """The kernel reports a child's peak at its end, but Linux starts that count from the size of
    the parent. So below the worker's size, the child's own mark is read while it lives."""

    peak: int | None = None

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        self.process = process
        self._inherited = _mark(os.getpid())
        self._seen = 0
        self._ended = threading.Event()
        if self._inherited:
            threading.Thread(target=self._watch, daemon=True).start()

    def wait(self) -> int:
        """Return its exit status."""
        if sys.platform == "win32":
            return self.process.wait()
        _, status, usage = os.wait4(self.process.pid, 0)
        self._ended.set()
        self.process.returncode = os.waitstatus_to_exitcode(status)
        reported = usage.ru_maxrss << (0 if sys.platform == "darwin" else 10)
        # The kernel's two counts of one size can differ by a few pages for each core.
        is_own = reported > 1.05 * self._inherited
        self.peak = max(self._seen, reported if is_own else 0) or None
        return self.process.returncode

    def kill(self) -> None:
        """End it and its children, unless it has been waited for: its id may be another's then."""
        for pid in _family(self.process.pid) if self.process.returncode is None else ():
            with suppress(OSError):
                os.kill(pid, getattr(signal, "SIGKILL", signal.SIGTERM))

    def _watch(self) -> None:
        start = time.monotonic()
        while self._seen <= 1.05 * self._inherited:
            self._seen = max(self._seen, *map(_mark, _family(self.process.pid)))
            if self._ended.wait(max(_FIRST_LOOK_S, (time.monotonic() - start) / 20)):
                return


def _family(pid: int) -> list[int]:
    children = _read(f"{pid}/task/{pid}/children").split()
    return [pid, *(member for child in children for member in _family(int(child)))]


def _mark(pid: int) -> int:
    found = _MARK.search(_read(f"{pid}/status"))
    return int(found[1]) << 10 if found else 0


def _read(entry: str) -> bytes:
    with suppress(OSError):  # The process has ended, or this is not Linux.
        return Path("/proc", entry).read_bytes()
    return b""
