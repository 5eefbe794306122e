"""Keeps freed memory in the process, as ONNX Runtime's arena and torch's GPU allocator do.

glibc hands large blocks back to the kernel, so each new tensor faults its pages in again.
"""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_M_MXFAST = 1
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_M_MMAP_MAX = -4
_NEVER = -1
_USUAL_MMAP_MAX, _LARGE = 65536, 1 << 18


def can_retain() -> bool:
    return platform.libc_ver()[0] == "glibc"


def retain() -> bool:
    """Return whether the allocator agreed."""
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_MXFAST, 0)  # The slivers that alignment leaves would keep free blocks from joining.
    return bool(mallopt(_M_MMAP_MAX, 0) and mallopt(_M_TRIM_THRESHOLD, _NEVER))


@contextmanager
def releasing() -> Iterator[None]:
    """Give large blocks back meanwhile. Weights that are replaced would leave holes for ever."""
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_MMAP_MAX, _USUAL_MMAP_MAX)
    mallopt(_M_MMAP_THRESHOLD, _LARGE)
    try:
        yield
    finally:
        retain()
