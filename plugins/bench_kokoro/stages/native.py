"""The vocoder's Snake blocks and the LSTMs, through kernels.c."""

import ctypes
import math
import mmap
import threading

import torch
from torch import Tensor, nn
from torch.nn import functional

from bench_kokoro.stages import library
from bench_kokoro.stages.padding import as_plane, as_sequence
from bench_kokoro.stages.recurrent import Lstm
from bench_kokoro.stages.styling import EPSILON
from bench_kokoro.stages.vocoder import Branches, Join, Snake, SnakeBlock
from bench_torch.stages import convolution_transforms

_BATCH = 24
"""Tiles. Fewer would read the weights more often, and more would leave the cache."""
_TILES = {128: 32, 256: 24}
"""By channels. A longer tile takes fewer products for each output, and more memory for weights."""


class _Layer(ctypes.Structure):
    _fields_ = (("sizes", ctypes.c_long * 7), ("tensors", ctypes.c_void_p * 4))


class _Call(ctypes.Structure):
    _fields_ = (
        ("layer", ctypes.POINTER(_Layer)),
        ("sizes", ctypes.c_long * 2),
        ("taken", ctypes.c_long),
        ("tensors", ctypes.c_void_p * 7),
    )


class _Recurrence(ctypes.Structure):
    _fields_ = (("sizes", ctypes.c_long * 3), ("tensors", ctypes.c_void_p * 3))


def native_form(layer: nn.Module) -> nn.Module | None:
    if isinstance(layer, SnakeBlock | Branches):
        return NativeBlocks([each for each in layer.modules() if isinstance(each, SnakeBlock)])
    if isinstance(layer, Join):
        return _JoinInPlace()
    return NativeLstm(layer) if isinstance(layer, Lstm) else None


def folded_transforms(width: int, tile: int) -> tuple[Tensor, Tensor, Tensor]:
    """As `convolution_transforms`, for waves about the tile's centre, of which half is given.

    With A and B a frequency's cosine and sine in the tile, and C and S in the kernel, the output
    has AC + BS and BC - AS. Gauss's products for those are A(C - S), B(C + S) and (A + B)S.
    The constant has no sine, so the highest frequency, which has no cosine, takes that place.
    """
    half, rates = tile // 2, torch.arange(tile // 2, dtype=torch.float64) * 2 * math.pi / tile

    def waves(length: int) -> tuple[Tensor, Tensor, Tensor]:
        places = torch.arange(length, dtype=torch.float64) - (length - 1) / 2
        angles = rates[:, None] * places
        return angles.cos(), angles.sin(), math.pi * places

    def of_signal(length: int) -> Tensor:
        cosines, sines, highest = waves(length)
        sines[0] = highest.sin()
        return torch.stack([cosines, sines])[..., : length // 2]

    c, s, highest = waves(width)
    of_kernel = torch.cat([c - s, highest.cos()[None], (c + s)[1:], s[1:]])
    synthesis = of_signal(tile - width + 1) / half
    synthesis[:, 0] /= 2
    return of_signal(tile).float(), of_kernel.float(), synthesis.transpose(1, 2).float()


def _in_panels(weights: Tensor) -> Tensor:
    """From [outputs, inputs, ...] to [..., panels, inputs, the outputs of a panel]."""
    panels = torch.unflatten(weights, 0, (-1, library.library().panel_width()))
    return panels.movedim((0, 2, 1), (-3, -2, -1))


def _addresses(*tensors: Tensor | None) -> tuple[int | None, ...]:
    return tuple(None if tensor is None else tensor.data_ptr() for tensor in tensors)


class _SnakeConvolution:
    def __init__(self, snake: Snake, convolution: nn.Conv2d) -> None:
        channels, width = convolution.in_channels, convolution.kernel_size[1]
        if half := _TILES[channels] // 2 * (width > 3):
            analysis, of_kernel, synthesis = folded_transforms(width, 2 * half)
        else:
            analysis, of_kernel, synthesis = convolution_transforms(width)
        tile = 2 * half or analysis.shape[1]
        weights = of_kernel @ _in_panels(convolution.weight[:, :, 0]).reshape(width, -1)
        bias = torch.zeros(channels) if convolution.bias is None else convolution.bias
        self._tensors = [t.contiguous() for t in (analysis, weights, synthesis, bias)]
        self._hop, self._dilation = tile - width + 1, convolution.dilation[1]
        sizes = (channels, self._dilation, tile, self._hop, len(of_kernel), _BATCH, half)
        self._layer = _Layer(sizes, _addresses(*self._tensors))
        maps = (snake.norm.scale, snake.norm.shift)
        self._of_style = torch.cat([m.bias for m in maps]), torch.cat([m.weight for m in maps])

    def __call__(
        self, x: Tensor, moments: Tensor, style: Tensor, output: Tensor, *residuals: Tensor | None
    ) -> Tensor:
        """Write `output`, and return its moments: the means of each channel and of its square."""
        mean, square = moments
        scale, shift = torch.addmv(*self._of_style, style[0]).chunk(2)
        scale.mul_(torch.rsqrt((square - mean * mean).clamp_min(0) + EPSILON))
        shift.sub_(scale * mean)
        tiles = math.ceil(len(x) / (self._hop * self._dilation)) * self._dilation
        sums = torch.zeros(math.ceil(tiles / _BATCH), 2, x.shape[1])
        addresses = _addresses(x, scale, shift, *residuals, output, sums)
        call = _Call(ctypes.pointer(self._layer), (len(x), len(sums)), 0, addresses)
        library.on_all_threads(library.library().convolve, call)
        if call.taken < len(sums):
            raise MemoryError
        return sums.sum(0, dtype=torch.float64) / len(x)


class _Scratch(threading.local):
    """Room for three signals. In the heap, blocks of ever new sizes would leave holes."""

    _room = torch.empty(0)

    def like(self, signal: Tensor) -> Tensor:
        if len(self._room) < (size := 3 * signal.numel()):
            # Only the pages that are written take memory, so it can be ample.
            self._room = torch.frombuffer(
                mmap.mmap(-1, 4 * 4 * size, mmap.MAP_PRIVATE), dtype=torch.float32
            )
        return self._room[:size].view(3, *signal.shape)


_scratch = _Scratch()


class NativeBlocks(nn.Module):
    """The mean of Snake blocks that have one input, and so share its moments and their buffers.

    A single block's output lasts only until another single block runs.
    """

    def __init__(self, blocks: list[SnakeBlock]) -> None:
        super().__init__()
        self._blocks = [
            [
                (_SnakeConvolution(e.snake1, e.conv1), _SnakeConvolution(e.snake2, e.conv2))
                for e in b.each
            ]
            for b in blocks
        ]

    def forward(self, plane: Tensor, style: Tensor, mask: Tensor | None) -> Tensor:
        length = plane.shape[3] if mask is None else int(mask.sum())
        start = as_sequence(plane.contiguous(memory_format=torch.channels_last))[0, :length]
        between, own, total = _scratch.like(start)
        own, total = (own, torch.empty_like(start)) if self._blocks[1:] else (total, total)
        at_start = torch.stack(
            [start.mean(0), torch.mul(start, start, out=between).mean(0)]
        ).double()
        for number, layers in enumerate(self._blocks):
            x, moments = start, at_start
            for layer in layers:
                output = total if layer is layers[-1] else own
                earlier = total if number and output is total else None
                moments = layer[0](x, moments, style, between, None, None)
                moments, x = layer[1](between, moments, style, output, x, earlier), output
        if self._blocks[1:]:
            total /= len(self._blocks)
        if padding := plane.shape[3] - length:
            total = functional.pad(total, (0, 0, 0, padding))
        return as_plane(total[None])


class _JoinInPlace(nn.Module):
    def forward(self, source: Tensor, *parts: Tensor) -> Tensor:
        for place, part in zip(source.split([p.shape[3] for p in parts], 3), parts, strict=True):
            place += part
        return source


class NativeLstm(nn.Module):
    def __init__(self, lstm: Lstm) -> None:
        super().__init__()
        self.project = lstm.projection()
        self._weights = torch.stack([*map(_in_panels, lstm.both("weight_hh"))]).contiguous()
        self._width = lstm.lstm.hidden_size

    def forward(self, x: Tensor, length: Tensor | None = None) -> Tensor:
        steps = x.shape[1] if length is None else int(length)
        gates, output = self.project(x).contiguous(), x.new_zeros(1, x.shape[1], 2 * self._width)
        call = _Recurrence((steps, self._width, 0), _addresses(self._weights, gates, output))
        library.on_all_threads(library.library().recur, call)
        return output
