"""Layers whose weights are put into oneDNN's layout once, and not again for every call."""

import torch
from torch import Tensor, nn
from torch.nn import functional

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


class RowConvolution(nn.Module):
    """A convolution along a row, as a linear layer over each position's window.

    Without AVX-512, oneDNN wants another layout of a convolution's weights at some lengths, and
    converts them on every such call. For wide layers that takes many times as long as the work.
    """

    def __init__(self, layer: nn.Conv2d) -> None:
        super().__init__()
        self._margin, dilation = int(layer.padding[1]), layer.dilation[1]
        self._offsets = range(0, 2 * self._margin + 1, dilation)
        linear = nn.Linear(1, 1, device="meta")
        weight = layer.weight[:, :, 0].transpose(1, 2).flatten(1)
        linear.weight = nn.Parameter(weight, requires_grad=False)
        linear.register_parameter("bias", layer.bias)  # type: ignore[arg-type]
        self._linear = PackedLinear(linear)

    def forward(self, x: Tensor) -> Tensor:
        rows, length = functional.pad(x[0, :, 0].T, (0, 0, self._margin, self._margin)), x.shape[3]
        windows = torch.cat([rows[offset : offset + length] for offset in self._offsets], dim=1)
        output: Tensor = self._linear(windows.contiguous())
        return output[None, None].permute(0, 3, 1, 2)
