"""Makes torch layers out of a checkpoint's tensors."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

_Layer = TypeVar("_Layer", bound=nn.Module)


@dataclass(frozen=True)
class Tensors:
    """The part of a state dict below one module: `tensors / "bert" / 0` goes further down."""

    state: dict[str, Tensor]
    prefix: str = ""

    @classmethod
    def read(cls, checkpoint: Path) -> "Tensors":
        """Weight norm is folded in, which stock Kokoro does again for every request."""
        state = torch.load(checkpoint, map_location="cpu", weights_only=True)
        for name in [name.removesuffix("_v") for name in state if name.endswith(".weight_v")]:
            state[name] = torch._weight_norm(state.pop(f"{name}_v"), state.pop(f"{name}_g"), 0)
        return cls(state)

    def __truediv__(self, name: str | int) -> "Tensors":
        return Tensors(self.state, f"{self.prefix}{name}.")

    def __getitem__(self, name: str) -> Tensor:
        return self.state[self.prefix + name]

    def __contains__(self, name: str) -> bool:
        return self.prefix + name in self.state

    def linear(self) -> nn.Linear:
        return linear(self["weight"], self["bias"])

    def embedding(self) -> nn.Embedding:
        embedding: nn.Embedding = nn.Embedding.from_pretrained(self["weight"])
        return embedding

    def layer_norm(self, eps: float, names: tuple[str, str] = ("weight", "bias")) -> nn.LayerNorm:
        weight, bias = (self[name] for name in names)
        return holding(nn.LayerNorm(len(weight), eps), weight=weight, bias=bias)

    def convolution(self, **geometry: Any) -> nn.Conv2d:
        return convolution(self["weight"], self["bias"], **geometry)


def linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    outputs, inputs = weight.shape
    return holding(nn.Linear(inputs, outputs, device="meta"), weight=weight, bias=bias)


def convolution(
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    stride: int = 1,
    dilation: int = 1,
    padding: int | None = None,
) -> nn.Conv2d:
    """A 1-D convolution over planes one row high, for which runtimes have their best kernels."""
    outputs, inputs, width = weight.shape
    padding = dilation * (width - 1) // 2 if padding is None else padding
    layer = nn.Conv2d(
        inputs, outputs, (1, width), (1, stride), (0, padding), (1, dilation), device="meta"
    )
    return holding(layer, weight=weight.unsqueeze(2), bias=bias)


def transposed_convolution(
    weight: Tensor, bias: Tensor | None, *, stride: int, padding: int = 0, groups: int = 1
) -> nn.ConvTranspose2d:
    inputs, outputs, width = weight.shape
    layer = nn.ConvTranspose2d(
        inputs, outputs * groups, (1, width), (1, stride), (0, padding), 0, groups, device="meta"
    )
    return holding(layer, weight=weight.unsqueeze(2), bias=bias)


def holding(layer: _Layer, **tensors: Tensor | None) -> _Layer:
    for name, tensor in tensors.items():
        frozen = None if tensor is None else nn.Parameter(tensor.contiguous(), requires_grad=False)
        setattr(layer, name, frozen)
    return layer
