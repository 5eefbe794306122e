"""Keeps freed memory in the process, as ONNX Runtime's arena and torch's GPU allocator do.

glibc hands large blocks back to the kernel, so each new tensor faults its pages in again.
"""

import ctypes
import platform

_M_TRIM_THRESHOLD = -1
_M_MMAP_MAX = -4
_NEVER = -1


def can_retain() -> bool:
    return platform.libc_ver()[0] == "glibc"


def retain() -> bool:
    """Return whether the allocator agreed."""
    mallopt = ctypes.CDLL(None).mallopt
    return bool(mallopt(_M_MMAP_MAX, 0) and mallopt(_M_TRIM_THRESHOLD, _NEVER))
