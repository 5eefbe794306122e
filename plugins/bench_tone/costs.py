"""Costs of a known size."""

import hashlib
import mmap
import time
from contextlib import suppress

# About a millisecond's worth on a recent core. It is the same everywhere, never calibrated,
# so that two processes asked for the same cost do exactly the same work.
_STEPS_PER_MS = 25_000
_WAKE_EARLY_S = 0.0005


def wait_until(deadline: float) -> None:
    """Sleep to just short of a `perf_counter` time, then spin: a sleep alone overshoots."""
    if (nap := deadline - time.perf_counter() - _WAKE_EARLY_S) > 0:
        time.sleep(nap)
    while time.perf_counter() < deadline:
        pass


def work(nominal_ms: float) -> None:
    state = 0
    for step in range(round(nominal_ms * _STEPS_PER_MS)):
        state = (state ^ step) & 255


def spike(mebibytes: int) -> None:
    """Make this much memory resident, and give it back at once."""
    if hasattr(mmap, "MAP_PRIVATE"):
        block = mmap.mmap(-1, mebibytes << 20, flags=mmap.MAP_PRIVATE)
    else:
        block = mmap.mmap(-1, mebibytes << 20)
    with block:
        with suppress(AttributeError, OSError):
            block.madvise(mmap.MADV_HUGEPAGE)  # Where it exists, several times quicker to touch.
        for offset in range(0, len(block), mmap.PAGESIZE):
            block[offset] = 1


def resident(kibibytes: int) -> bytes:
    return b"\1" * (kibibytes << 10)  # Zeroes would take no memory until written to.


def spin_forever() -> None:
    data = bytes(1 << 20)
    while True:
        hashlib.sha256(data)  # It lets go of the interpreter lock, as a native thread pool does.
