"""ExecuTorch's Python runtime."""

from pathlib import Path
from typing import Any

import torch
from executorch.extension.pybindings import portable_lib
from executorch.runtime import Runtime

XNNPACK = "XnnpackBackend"


def set_threads(count: int) -> None:
    """Call it before loading: delegates keep the pool that they were loaded with."""
    portable_lib._unsafe_reset_threadpool(count)
    torch.set_num_threads(1)  # torch only moves values about, and its idle threads would spin.


def threads() -> int | None:
    ask = getattr(portable_lib, "_threadpool_get_thread_count", None)  # Absent before 1.1.
    return ask() if ask else None


def has_xnnpack() -> bool:
    return XNNPACK in Runtime.get().backend_registry.registered_backend_names


class LoadedProgram:
    def __init__(self, path: Path) -> None:
        self._program = Runtime.get().load_program(path)
        names = sorted(self._program.method_names)
        self.methods: dict[str, Any] = {name: self._program.load_method(name) for name in names}

    def call(self, method: str, *inputs: torch.Tensor) -> list[torch.Tensor]:
        return list(self.methods[method].execute([value.contiguous() for value in inputs]))
