"""Layers whose weights are put into oneDNN's layout once, and not again for every call."""

import os

import torch
from torch import Tensor, nn
from torch.nn import functional

_UNFUSED: tuple[str, list[float], str] = ("none", [], "")
_TYPICAL_ROWS = 256


def is_available() -> bool:
    """The operators are private to torch's compiler, so a release may drop them."""
    names = ("_convolution_pointwise", "_linear_pointwise")
    return all(hasattr(torch.ops.mkldnn, name) for name in names)


def keep_few_kernels() -> None:
    """oneDNN and torch each keep 1,024, and a new length adds megabytes. Call before any runs."""
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "16")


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
        self._linear = _packed(layer.weight[:, :, 0].transpose(1, 2).flatten(1), layer.bias)

    def forward(self, x: Tensor) -> Tensor:
        return _as_plane(self._linear(_windows(x, self._margin, self._offsets)))


class PhasedConvolution(nn.Module):
    """A transposed convolution along a row, as a linear layer that gives a stride at once.

    oneDNN's own converts its weights, its input and its output on every call.
    """

    def __init__(self, layer: nn.ConvTranspose2d) -> None:
        super().__init__()
        stride, self._channels = layer.stride[1], layer.out_channels
        self._taps, self._cut = layer.kernel_size[1] // stride, int(layer.padding[1])
        by_tap = layer.weight[:, :, 0].unflatten(2, (self._taps, stride)).flip(2)
        weight = by_tap.permute(3, 1, 2, 0).reshape(stride * self._channels, -1)
        self._linear = _packed(weight, None if layer.bias is None else layer.bias.repeat(stride))

    @staticmethod
    def suits(layer: nn.ConvTranspose2d) -> bool:
        (height, width), stride = layer.kernel_size, layer.stride[1]
        geometry = (height, layer.groups, layer.padding[0], layer.dilation, layer.output_padding)
        return geometry == (1, 1, 0, (1, 1), (0, 0)) and width % stride == 0

    def forward(self, x: Tensor) -> Tensor:
        windows = _windows(x, self._taps - 1, range(self._taps))
        output: Tensor = self._linear(windows).view(-1, self._channels)
        return _as_plane(output[self._cut : len(output) - self._cut])


def _packed(weight: Tensor, bias: Tensor | None) -> PackedLinear:
    linear = nn.Linear(1, 1, device="meta")
    linear.weight = nn.Parameter(weight, requires_grad=False)
    linear.register_parameter("bias", None if bias is None else nn.Parameter(bias, False))
    return PackedLinear(linear)


def _windows(plane: Tensor, margin: int, offsets: range) -> Tensor:
    rows = functional.pad(plane[0, :, 0].T, (0, 0, margin, margin))
    count = len(rows) - offsets[-1]
    return torch.cat([rows[offset : offset + count] for offset in offsets], dim=1).contiguous()


def _as_plane(rows: Tensor) -> Tensor:
    return rows[None, None].permute(0, 3, 1, 2)
