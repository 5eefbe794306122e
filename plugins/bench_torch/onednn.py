"""Layers whose weights are put into oneDNN's layout once, and not again for every call."""

import torch
from torch import Tensor, nn

_UNFUSED: tuple[str, list[float], str] = ("none", [], "")
_TYPICAL_ROWS = 256


def is_available() -> bool:
    """The operators are private to torch's compiler, so a release may drop them."""
    names = ("_convolution_pointwise", "_linear_pointwise")
    return all(hasattr(torch.ops.mkldnn, name) for name in names)


class PackedConvolution(nn.Module):
    def __init__(self, layer: nn.Conv2d) -> None:
        super().__init__()
        self._geometry = (layer.padding, layer.stride, layer.dilation, layer.groups)
        typical_input = (1, layer.in_channels, 1, _TYPICAL_ROWS)
        weight = layer.weight.contiguous(memory_format=torch.channels_last)
        pack = torch.ops.mkldnn._reorder_convolution_weight
        self._weight = pack(weight, *self._geometry, typical_input)
        self.bias = layer.bias

    def forward(self, x: Tensor) -> Tensor:
        convolve = torch.ops.mkldnn._convolution_pointwise
        output: Tensor = convolve(x, self._weight, self.bias, *self._geometry, *_UNFUSED)
        return output


class PackedLinear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight, _TYPICAL_ROWS)
        self.bias = layer.bias

    def forward(self, x: Tensor) -> Tensor:
        output: Tensor = torch.ops.mkldnn._linear_pointwise(x, self._weight, self.bias, *_UNFUSED)
        return output
