"""Builds kernels.c for this CPU, keeps it in the cache, and calls it from torch's own threads."""

import ctypes
import os
import platform
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from bench import Cache, Unavailable, file_sha256

SOURCE = Path(__file__).with_name("kernels.c")
FLAGS = ("-O3", "-ffp-contract=fast", "-fPIC")
_MESSAGE_CHARACTERS = 500


@cache
def library() -> ctypes.CDLL:
    is_arm = platform.machine().lower() in ("arm64", "aarch64")
    command = [*shlex.split(os.environ.get("CC") or "cc"), *FLAGS]
    command.append("-mcpu=native" if is_arm else "-march=native")

    def build(target: Path) -> None:
        _run(command, "-shared", str(SOURCE), "-o", str(target))

    # The predefined macros name the compiler's version, and every feature of this CPU that it uses.
    macros = sorted(_run(command, "-dM", "-E", "-x", "c", os.devnull).splitlines())
    try:
        kept = Cache.default().obtain(
            "kokoro/kernels.so", [command, macros, file_sha256(SOURCE)], build
        )
        return ctypes.CDLL(str(kept.path))
    except (ImportError, OSError, Unavailable):
        pass  # Another environment may lack what the cache needs, or its folder may be read-only.
    with TemporaryDirectory() as folder:
        build(built := Path(folder, "kernels.so"))
        try:
            return ctypes.CDLL(str(built))
        except OSError as error:
            reason = str(error).removeprefix(f"{built}: ")
            raise Unavailable(
                f"The native kernel was built, but cannot be loaded: {reason}.",
                "Set TMPDIR to a folder that is not mounted `noexec`, check that CC builds for "
                "this Python's platform, or leave out `kernels`.",
            ) from error


def on_all_threads(kernel: Any, call: ctypes.Structure) -> None:
    """A second OpenMP would spin against torch's, so the kernels are built with none."""
    threads, argument = torch.get_num_threads(), ctypes.byref(call)
    if in_parallel := torchs_openmp():
        in_parallel(kernel, argument, threads, 0)
    else:
        list(_pool(threads).map(kernel, [argument] * threads))


@cache
def torchs_openmp() -> Any:
    """GNU's, LLVM's and Intel's all have this entry. The search covers what torch has loaded."""
    return getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads)


def _run(command: list[str], *arguments: str) -> str:
    try:
        done = subprocess.run(
            [*command, *arguments], capture_output=True, text=True, errors="replace"
        )
    except OSError as error:
        reason = f"cannot be started: {error.strerror}"
    else:
        if not done.returncode:
            return done.stdout
        said = " ".join(done.stderr.split())[:_MESSAGE_CHARACTERS]
        reason = f"ended with status {done.returncode}: {said or 'no message'}"
    raise Unavailable(
        f"The native kernel needs a C compiler, and `{command[0]}` {reason}.",
        "Install gcc or clang, name another compiler in CC, or leave out `kernels`.",
    )
