"""The vocoder's Snake blocks for an exported graph: matrix products, a stretch at a time.

Convolutions are done as in bench_torch/spectral.py. Signals have a row for each position, and are
never padded. A spectrum is 2.5 times its signal's size, so none is ever held whole.
"""

import warnings
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from bench_kokoro.stages.padding import as_plane, as_sequence
from bench_kokoro.stages.styling import EPSILON
from bench_kokoro.stages.vocoder import Snake, SnakeBlock
from bench_torch.stages import convolution_transforms

_WIDE = 256
_TILES = 240
"""In a stretch. With fewer, the runtime would spend its time on packing the weights."""


def portable_form(layer: nn.Module) -> nn.Module | None:
    if isinstance(layer, SnakeBlock):
        return PortableSnakeBlock(layer)
    if isinstance(layer, nn.Conv2d) and layer.in_channels >= _WIDE:
        return _RowConvolution(layer)
    return None


class _RowConvolution(nn.Module):
    """ONNX Runtime copies all 2-D kernels into another layout at once, and keeps that memory."""

    def __init__(self, layer: nn.Conv2d) -> None:
        super().__init__()
        self._weight, self.bias = layer.weight[:, :, 0].clone(), layer.bias
        self._geometry = layer.stride[1], int(layer.padding[1]), layer.dilation[1]

    def forward(self, plane: Tensor) -> Tensor:
        return functional.conv1d(plane.flatten(2), self._weight, self.bias, *self._geometry)[
            :, :, None
        ]


def _convolve(
    x: Tensor,
    scale: Tensor,
    shift: Tensor,
    matrices: list[Tensor],
    taken: Tensor,
    order: Tensor,
    margin: int,
) -> Tensor:
    """`taken` and `order` index the rows of a stretch: into its tiles, and back."""
    analysis, weights, synthesis = matrices[0], matrices[1], matrices[2]
    length, channels, rows = x.size(0), x.size(1), order.size(0)
    stretches = []
    for number in range((length + rows - 1) // rows):
        start = number * rows - margin
        first = max(start, 0)
        doubled = x[first : start + rows + 2 * margin] * scale + shift
        after = start + rows + 2 * margin - first - doubled.size(0)
        padded = functional.pad(doubled - doubled.cos(), [0, 0, first - start, after], value=-1.0)
        spectra = analysis @ padded.index_select(0, taken).reshape(analysis.size(1), -1)
        mixed = spectra.reshape(weights.size(0), -1, channels) @ weights
        by_place = (synthesis @ mixed.reshape(weights.size(0), -1)).reshape(-1, channels)
        stretches.append(by_place.index_select(0, order[: length - number * rows]))
    return torch.cat(stretches)


@cache
def _looping() -> Any:
    """A trace would unroll the loop for the example's length."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        return torch.jit.script(_convolve)


class _SnakeConvolution(nn.Module):
    """With u = 2x, Snake is (u - cos u + 1) / 2. The half goes into the weights, and the 1 into
    `offset`, which the output lacks. No norm notices that, so a block adds it once, at its end."""

    def __init__(self, snake: Snake, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.norm = snake.norm
        self._margin, self._dilation = int(convolution.padding[1]), convolution.dilation[1]
        kernels = convolution.weight[:, :, 0] / 2
        self._analysis, self._of_kernel, self._synthesis = convolution_transforms(kernels.shape[2])
        self._kernels = kernels.permute(2, 1, 0).flatten(1).contiguous()
        self._products, self._tile = self._analysis.shape
        self._hop, self._channels = len(self._synthesis), len(kernels)
        self.offset = kernels.sum((1, 2)) + (0 if convolution.bias is None else convolution.bias)

    def forward(self, x: Tensor, style: Tensor) -> Tensor:
        # ONNX Runtime would take a mean of rows on one thread, and takes a product on all.
        averaging = torch.ones(1, x.shape[0]) / x.shape[0]
        # Some channels are nearly constant, and rounding would drown their variance.
        rough = averaging @ x
        centred = x - rough
        rest = averaging @ centred
        mean, variance = rough + rest, averaging @ (centred * centred) - rest * rest
        spread = torch.rsqrt(variance + EPSILON)
        scale = 2 * spread * self.norm.scale(style)
        shift = 2 * self.norm.shift(style) - scale * mean
        # Transformed weights are up to five times the size. Tied to the data, they are made when
        # they are needed, and a runtime does not keep them.
        weights = (self._of_kernel + 0 * mean[0, 0]) @ self._kernels
        matrices = [
            self._analysis,
            weights.view(self._products, self._channels, -1),
            self._synthesis,
        ]
        output: Tensor = _looping()(
            x, scale, shift, matrices, *self._indices(x.shape[0]), self._margin
        )
        return output

    def _indices(self, length: int) -> tuple[Tensor, Tensor]:
        dilation, span = self._dilation, self._hop * self._dilation
        stretches = (length + self._hop * _TILES - 1) // (self._hop * _TILES)
        spans = (length + span * stretches - 1) // (span * stretches)
        starts = (torch.arange(spans)[:, None] * span + torch.arange(dilation)).reshape(-1)
        taken = (torch.arange(self._tile)[:, None] * dilation + starts).reshape(-1)
        order = torch.arange(spans * span).reshape(self._hop, -1, dilation).transpose(0, 1)
        return taken, order.reshape(-1)


class PortableSnakeBlock(nn.Module):
    def __init__(self, block: SnakeBlock) -> None:
        super().__init__()
        firsts = [_SnakeConvolution(layer.snake1, layer.conv1) for layer in block.each]
        seconds = [_SnakeConvolution(layer.snake2, layer.conv2) for layer in block.each]
        self.firsts, self.seconds = nn.ModuleList(firsts), nn.ModuleList(seconds)
        self._channels = block.each[0].conv1.in_channels
        self._offset = torch.stack([second.offset for second in seconds]).sum(0)

    def forward(self, plane: Tensor, style: Tensor, mask: None) -> Tensor:
        x = as_sequence(plane).reshape(-1, self._channels)
        for first, second in zip(self.firsts, self.seconds, strict=True):
            x = x + second(first(x, style), style)
        return as_plane((x + self._offset)[None])
