"""The disk caches of common libraries, for a backend's `caches=(*caches.ROCM, *caches.TORCH)`."""

import getpass
import os
import sys
import tempfile

from bench._api.specs import DiskCache

__all__ = ["ALL", "CUDA", "INDUCTOR", "INTEL", "ROCM", "TORCH", "TRITON"]


def _user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "*"


_ON_WINDOWS = sys.platform == "win32"

CUDA = (DiskCache("CUDA_CACHE_PATH", "~/.nv/ComputeCache"),)
"""NVIDIA's driver."""

ROCM = (
    DiskCache("MIOPEN_USER_DB_PATH", "~/.miopen/db" if _ON_WINDOWS else "~/.config/miopen"),
    # By default MIOpen keeps a folder for each version; a custom folder is used as it is.
    DiskCache(
        "MIOPEN_CUSTOM_CACHE_DIR", "~/.miopen/cache/*" if _ON_WINDOWS else "~/.cache/miopen/*"
    ),
    DiskCache("AMD_COMGR_CACHE_DIR", "~/.cache/comgr*"),
    DiskCache("ROCFFT_RTC_CACHE_PATH", is_file=True),
)
"""MIOpen, AMD's compiler and rocFFT."""

_NEO = "~/AppData/Local/NEO" if _ON_WINDOWS else os.environ.get("XDG_CACHE_HOME") or "~/.cache"
INTEL = (DiskCache("NEO_CACHE_DIR", f"{_NEO}/neo_compiler_cache"),)
"""Intel's GPU driver."""

TORCH = (
    DiskCache("PYTORCH_KERNEL_CACHE_PATH", "~/.cache/torch/kernels"),
    DiskCache("PYTORCH_TUNABLEOP_FILENAME", "tunableop_results.csv", is_file=True),
)
"""Eager torch on a GPU."""

INDUCTOR = (
    DiskCache("TORCHINDUCTOR_CACHE_DIR", f"{tempfile.gettempdir()}/torchinductor_{_user_name()}"),
    DiskCache("TRITON_CACHE_DIR"),  # Unless it is set, Inductor keeps Triton's within its own.
)
"""`torch.compile`."""

TRITON = (DiskCache("TRITON_CACHE_DIR", "~/.triton/cache"),)
"""Triton, where something other than Inductor may call it."""

ALL = tuple({c.variable: c for c in (*CUDA, *ROCM, *INTEL, *TORCH, *INDUCTOR, *TRITON)}.values())
"""For a backend that cannot know which libraries it will run."""
