"""The vocoder's Snake blocks for an exported graph: matrix products, and few passes over memory.

Convolutions are done as in kernels.c. Signals have a row for each position, and are never padded.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from bench_kokoro.stages.padding import as_plane, as_sequence
from bench_kokoro.stages.styling import EPSILON
from bench_kokoro.stages.vocoder import Snake, SnakeBlock
from bench_torch.stages import convolution_transforms


class _SnakeConvolution(nn.Module):
    """With u = 2x, Snake is (u - cos u + 1) / 2. The half goes into the weights, and the 1 into
    `offset`, which the output lacks. No norm notices that, so a block adds it once, at its end."""

    def __init__(self, snake: Snake, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.norm = snake.norm
        self._margin, self._dilation = int(convolution.padding[1]), convolution.dilation[1]
        kernels = convolution.weight[:, :, 0] / 2
        self._analysis, of_kernel, self._synthesis = convolution_transforms(kernels.shape[2])
        self._weights = torch.einsum("pk,oik->pio", of_kernel, kernels).contiguous()
        self._products, self._tile = self._analysis.shape
        self._hop, self._channels = len(self._synthesis), len(kernels)
        self.offset = kernels.sum((1, 2)) + (0 if convolution.bias is None else convolution.bias)

    def forward(self, x: Tensor, style: Tensor) -> Tensor:
        # ONNX Runtime would take a mean of rows on one thread, and takes a product on all.
        averaging = torch.ones(1, x.shape[0]) / x.shape[0]
        centred = x - averaging @ x
        spread = torch.rsqrt(averaging @ (centred * centred) + EPSILON)
        doubled = centred * (2 * spread * self.norm.scale(style)) + 2 * self.norm.shift(style)
        return self._convolve(doubled - doubled.cos())

    def _convolve(self, x: Tensor) -> Tensor:
        length, dilation = x.shape[0], self._dilation
        span = self._hop * dilation
        spans = (length + span - 1) // span
        starts = (torch.arange(spans)[:, None] * span + torch.arange(dilation)).reshape(-1)
        taken = (torch.arange(self._tile)[:, None] * dilation + starts).reshape(-1)
        padded = functional.pad(x, (0, 0, self._margin, self._margin + span), value=-1.0)
        spectra = self._analysis @ padded.index_select(0, taken).reshape(self._tile, -1)
        mixed = spectra.reshape(self._products, -1, self._channels) @ self._weights
        by_place = self._synthesis @ mixed.reshape(self._products, -1)
        order = torch.arange(spans * span).reshape(self._hop, -1, dilation).transpose(0, 1)
        return by_place.reshape(-1, self._channels).index_select(0, order.reshape(-1)[:length])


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
