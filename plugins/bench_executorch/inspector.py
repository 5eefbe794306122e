"""Loads and runs any `.pte` program, for `bench export --inspect`."""

from pathlib import Path
from typing import Any

import torch

from bench import EngineContext, Inspector
from bench_executorch import runtime
from bench_executorch.contents import read_contents

_SCALAR_TYPES = {
    0: torch.uint8,
    1: torch.int8,
    2: torch.int16,
    3: torch.int32,
    4: torch.int64,
    5: torch.float16,
    6: torch.float32,
    7: torch.float64,
    11: torch.bool,
    15: torch.bfloat16,
}


class ExecuTorchInspector(Inspector):
    def __init__(self, context: EngineContext) -> None:
        super().__init__(context)
        runtime.set_threads(context.threads)
        self._loaded: dict[Path, runtime.LoadedProgram] = {}

    def load(self, file: Path) -> int:
        planned_bytes = read_contents(file).planned_bytes
        self._loaded[file] = runtime.LoadedProgram(file)
        return planned_bytes

    def run(self, file: Path) -> None:
        for method in self._loaded[file].methods.values():
            metadata = method.metadata
            method.execute([_ones(metadata, index) for index in range(metadata.num_inputs())])


def _ones(metadata: Any, index: int) -> torch.Tensor:
    """One is a valid token, length, speed and mask alike."""
    try:
        described = metadata.input_tensor_meta(index)
    except (RuntimeError, IndexError) as error:
        raise ValueError(f"input {index} of `{metadata.name()}` is not a tensor") from error
    return torch.ones(described.sizes(), dtype=_SCALAR_TYPES[described.dtype()])
