"""Finds what to export for each step: its module, example inputs and their range of sizes."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.export import Dim

from bench.forms import Flow, Step
from bench_torch.stages import Driver, Values, stepping_through, stretched

# Larger than any offset, so that a size splits into a rate and an offset in only one way.
_EXAMPLE_LENGTH = 4
_SHORTEST = 2


@dataclass(frozen=True)
class Method:
    module: nn.Module
    example: tuple[Tensor, ...]
    dynamic_shapes: tuple[dict[int, Any] | None, ...] | None = None
    length: Any = None
    """The `Dim` that its sizes follow, if any."""

    def shapes(self) -> list[list[Any]]:
        """Return each input's sizes, of which one may be a `Dim`."""
        varying = self.dynamic_shapes or [None] * len(self.example)
        return [
            [(dynamic or {}).get(axis, size) for axis, size in enumerate(value.shape)]
            for value, dynamic in zip(self.example, varying, strict=True)
        ]

    def signature(self) -> dict[str, list[dict[str, Any]]]:
        """Return the type and sizes of each input and output, as the manifest has them."""
        with torch.no_grad():
            results = self.module(*self.example)
        outputs = (results,) if isinstance(results, Tensor) else results
        shapes = [list(output.shape) for output in outputs]
        if self.length is not None:
            shapes = [[batch, _scaled(self.length, size), *rest] for batch, size, *rest in shapes]
        return {
            "inputs": list(map(_described, self.example, self.shapes())),
            "outputs": list(map(_described, outputs, shapes)),
        }

    def largest_shapes(self) -> list[list[int]]:
        return [[getattr(size, "max", size) for size in shape] for shape in self.shapes()]


class Methods:
    def __init__(
        self, flow: Flow, modules: Mapping[str, Any], request: Values, limits: Mapping[str, int]
    ) -> None:
        self._flow, self._modules, self._limits = flow, modules, limits
        self._examples: dict[str, tuple[Tensor, ...]] = {}
        noting = {name: partial(self._note, name) for name in modules}
        driver = Driver(flow, stepping_through(flow, noting))
        with torch.no_grad():
            driver.speak_for(stretched(request, _EXAMPLE_LENGTH), _EXAMPLE_LENGTH)

    def of(self, step: Step, axis: str) -> dict[str, Method]:
        module, example = self._modules[step.module], self._examples[step.module]
        length = Dim(axis, min=_SHORTEST, max=self._limits[axis])
        shapes = tuple(
            None if name in self._flow.constants else {1: _scaled(length, value.shape[1])}
            for name, value in zip(step.inputs, example, strict=True)
        )
        if not step.is_recurrent:
            return {"forward": Method(module, example, shapes, length)}
        # Unrolled, an LSTM is some forty nodes for each position. The host loops one cell instead.
        project, cell = module.stepwise()
        gates = project(*example)[0, 0].view(2, -1).clone()
        output, memory = (torch.zeros(2, gates.shape[1] // 4) for _ in range(2))
        return {
            "project": Method(project, example, shapes, length),
            "cell": Method(cell, (gates, output, memory)),
        }

    def _note(self, name: str, *inputs_then_length: Any) -> Any:
        inputs = inputs_then_length[:-1]
        plain = (value.clone(memory_format=torch.contiguous_format) for value in inputs)
        self._examples[name] = tuple(plain)
        return self._modules[name](*inputs)


def _scaled(length: Any, size: int) -> Any:
    rate, offset = divmod(size, _EXAMPLE_LENGTH)
    scaled = length if rate == 1 else rate * length
    return scaled + offset if offset else scaled


def _described(value: Tensor, shape: list[Any]) -> dict[str, Any]:
    sizes = [getattr(size, "__name__", size) for size in shape]
    return {"dtype": str(value.dtype).removeprefix("torch."), "shape": sizes}
