"""The vocoder's Snake blocks through snake.c, which is compiled for this CPU as the model loads."""

import ctypes
import math
import os
import shlex
import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch import Tensor, nn
from torch.nn import functional

from bench import Unavailable
from bench_kokoro.stages.padding import as_plane, as_sequence
from bench_kokoro.stages.styling import EPSILON
from bench_kokoro.stages.vocoder import Snake, SnakeBlock
from bench_torch.stages import convolution_transforms

_SOURCE = Path(__file__).with_name("snake.c")
_FLAGS = ("-O3", "-march=native", "-ffp-contract=fast", "-fopenmp", "-shared", "-fPIC")
_MESSAGE_CHARACTERS = 500
_BATCH = 24
"""Tiles. Fewer would read the weights more often, and more would leave the cache."""


class _Layer(ctypes.Structure):
    _fields_ = (("sizes", ctypes.c_long * 6), ("tensors", ctypes.c_void_p * 4))


class _Call(ctypes.Structure):
    _fields_ = (("length", ctypes.c_long), ("tensors", ctypes.c_void_p * 6))


@cache
def library() -> ctypes.CDLL:
    with TemporaryDirectory() as folder:
        built = str(Path(folder) / "snake.so")
        _compile(built)
        try:
            return ctypes.CDLL(built)
        except OSError as error:
            reason = str(error).removeprefix(f"{built}: ")
            raise Unavailable(
                f"The native kernel was built, but cannot be loaded: {reason}.",
                "Set TMPDIR to a folder that is not mounted `noexec`, check that CC builds for "
                "this Python's platform, or leave out `kernels`.",
            ) from error


def _compile(target: str) -> None:
    compiler = shlex.split(os.environ.get("CC") or "cc")
    command = [*compiler, *_FLAGS, str(_SOURCE), "-o", target]
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    except OSError as error:
        reason = f"cannot be started: {error.strerror}"
    else:
        if not done.returncode:
            return
        said = " ".join(done.stderr.split())[:_MESSAGE_CHARACTERS]
        reason = f"ended with status {done.returncode}: {said or 'no message'}"
    raise Unavailable(
        f"The native kernel needs a C compiler with OpenMP, and `{compiler[0]}` {reason}.",
        "Install gcc, name another compiler in CC, or leave out `kernels`.",
    )


class _SnakeConvolution(nn.Module):
    def __init__(self, snake: Snake, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.norm = snake.norm
        channels, width = convolution.in_channels, convolution.kernel_size[1]
        analysis, of_kernel, synthesis = convolution_transforms(width)
        panels = convolution.weight.view(-1, library().panel_width(), channels, width)
        weights = of_kernel @ panels.permute(3, 0, 2, 1).reshape(width, -1)
        bias = torch.zeros(channels) if convolution.bias is None else convolution.bias
        self._tensors = [t.contiguous() for t in (analysis, weights, synthesis, bias)]
        self._hop, self._dilation = len(synthesis), convolution.dilation[1]
        sizes = (channels, self._dilation, analysis.shape[1], self._hop, len(analysis), _BATCH)
        self._layer = _Layer(sizes, tuple(tensor.data_ptr() for tensor in self._tensors))

    def forward(
        self, x: Tensor, moments: Tensor, style: Tensor, output: Tensor, residual: Tensor | None
    ) -> Tensor:
        """Write `output`, and return its moments: the means of each channel and of its square."""
        mean, spread = moments[0], torch.rsqrt(moments[1] - moments[0] ** 2 + EPSILON)
        scale = self.norm.scale(style) * spread.float()
        shift = self.norm.shift(style) - scale * mean.float()
        tiles = math.ceil(len(x) / (self._hop * self._dilation)) * self._dilation
        sums = torch.zeros(math.ceil(tiles / _BATCH), 2, x.shape[1])
        tensors = (x, scale, shift, residual, output, sums)
        call = _Call(len(x), tuple(None if t is None else t.data_ptr() for t in tensors))
        structures = (ctypes.byref(self._layer), ctypes.byref(call))
        if library().convolve(*structures, ctypes.c_long(len(sums)), torch.get_num_threads()):
            raise MemoryError
        return sums.sum(0, dtype=torch.float64) / len(x)


class NativeSnakeBlock(nn.Module):
    def __init__(self, block: SnakeBlock) -> None:
        super().__init__()
        self.firsts = nn.ModuleList(_SnakeConvolution(e.snake1, e.conv1) for e in block.each)
        self.seconds = nn.ModuleList(_SnakeConvolution(e.snake2, e.conv2) for e in block.each)

    def forward(self, plane: Tensor, style: Tensor, mask: Tensor | None) -> Tensor:
        length = plane.shape[3] if mask is None else int(mask.sum())
        x = as_sequence(plane.contiguous(memory_format=torch.channels_last))[0, :length]
        between, output = torch.empty_like(x), torch.empty_like(x)
        moments = torch.stack([x.mean(0), torch.mul(x, x, out=between).mean(0)]).double()
        for first, second in zip(self.firsts, self.seconds, strict=True):
            moments = first(x, moments, style, between, None)
            moments, x = second(between, moments, style, output, x), output
        if padding := plane.shape[3] - length:
            output = functional.pad(output, (0, 0, 0, padding))
        return as_plane(output[None])
