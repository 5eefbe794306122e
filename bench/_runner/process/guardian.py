"""A small process that outlives the runner just long enough to clean up after it.

A runner that is killed outright can run no code, and a hung worker would never notice. The
guardian reads worker ids from a pipe, which closes however the runner ends.
"""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

APART_FROM_CTRL_C: dict[str, Any] = {
    "start_new_session": True,
    "creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
}
"""Options of `Popen`, for POSIX and for Windows. Ctrl-C is the runner's to handle."""


class Guardian:
    def __init__(self, scratch: Path) -> None:
        self._process = subprocess.Popen(
            [sys.executable, __file__, str(scratch)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            **APART_FROM_CTRL_C,
        )

    def watch(self, pid: int) -> None:
        self._tell(pid)

    def forget(self, pid: int) -> None:
        self._tell(-pid)

    def close(self) -> None:
        self._process.communicate()

    def _tell(self, number: int) -> None:
        assert self._process.stdin is not None
        with suppress(OSError):
            self._process.stdin.write(b"%d\n" % number)


def ask_children_to_end(pid: int, grace_s: float) -> None:
    """Only on SIGTERM does a client such as `docker run` stop what it started elsewhere."""
    family: set[psutil.Process] = set()
    with suppress(psutil.Error):
        family.update(psutil.Process(pid).children(recursive=True))
    if sys.platform != "win32":  # The children of a worker that crashed are still in its group.
        for process in psutil.process_iter():
            with suppress(OSError):
                if process.pid != pid and os.getpgid(process.pid) == pid:
                    family.add(process)
    # Parents first: a shell whose child has just ended would leave without hearing the signal.
    for process in sorted(family, key=_depth):
        with suppress(psutil.Error):
            process.terminate()
    deadline = time.monotonic() + grace_s
    while any(map(_is_alive, family)) and time.monotonic() < deadline:
        time.sleep(0.01)
    for process in family:  # Those whose parent has just ended are in no tree now.
        with suppress(psutil.Error):
            process.kill()


def _depth(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return len(process.parents())
    return 0


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return False


def kill_tree(pid: int) -> None:
    """End a worker, its process group, and descendants that have left the group."""
    family: list[psutil.Process] = []
    with suppress(psutil.Error):
        worker = psutil.Process(pid)
        family = [worker, *worker.children(recursive=True)]
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)
    for process in family:
        with suppress(psutil.Error):
            process.kill()


def _guard(scratch: str) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # A shutdown ends the runner, and so this.
    workers: set[int] = set()
    for number in map(int, sys.stdin):
        workers = workers | {number} if number > 0 else workers - {-number}
    for pid in workers:
        kill_tree(pid)
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    _guard(sys.argv[1])
