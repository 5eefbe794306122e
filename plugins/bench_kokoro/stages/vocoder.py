"""The vocoder's two upsampling steps, where nine tenths of the arithmetic lie, and its output."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from bench_kokoro.config import CONFIG, PITCHES_PER_FRAME, SAMPLES_PER_FRAME
from bench_kokoro.stages.fourier import BINS, HOP, InverseStft
from bench_kokoro.stages.padding import as_plane, as_sequence, mask_for, masked
from bench_kokoro.stages.styling import StyledNorm, timbre_of
from bench_kokoro.stages.tensors import Tensors, convolution, transposed_convolution

_STRIDES: list[int] = CONFIG["istftnet"]["upsample_rates"]
_BRANCHES = len(CONFIG["istftnet"]["resblock_kernel_sizes"])
_DILATIONS = (1, 3, 5)


class Snake(nn.Module):
    """A styled norm, then x + sin(alpha * x)^2 / alpha, all times alpha.

    Alpha is folded into the norm, and its reciprocal into the convolution that follows.
    """

    def __init__(self, tensors: Tensors, alpha: Tensor) -> None:
        super().__init__()
        self.norm = StyledNorm(tensors, alpha.view(-1, 1))

    def forward(self, x: Tensor, style: Tensor, mask: Tensor | None) -> Tensor:
        x = self.norm(x, style, mask)
        sine = x.sin()
        return masked(sine.mul_(sine).add_(x), mask)


class SnakeLayer(nn.Module):
    def __init__(self, tensors: Tensors, index: int) -> None:
        super().__init__()
        first, second = tensors / "convs1" / index, tensors / "convs2" / index
        alpha1, alpha2 = tensors[f"alpha1.{index}"], tensors[f"alpha2.{index}"]
        self.snake1 = Snake(tensors / "adain1" / index, alpha1)
        self.snake2 = Snake(tensors / "adain2" / index, alpha2)
        # The norm that follows would only take a bias away again.
        self.conv1 = convolution(first["weight"] / alpha1, dilation=_DILATIONS[index])
        self.conv2 = convolution(second["weight"] / alpha2, second["bias"])

    def forward(self, x: Tensor, style: Tensor, mask: Tensor | None) -> Tensor:
        y = self.conv1(self.snake1(x, style, mask))
        change: Tensor = self.conv2(self.snake2(y, style, mask))
        return change.add_(x)


class SnakeBlock(nn.Module):
    def __init__(self, tensors: Tensors) -> None:
        super().__init__()
        self.layers = nn.ModuleList(SnakeLayer(tensors, i) for i in range(len(_DILATIONS)))

    def forward(self, x: Tensor, style: Tensor, mask: Tensor | None) -> Tensor:
        for layer in self.layers:
            x = layer(x, style, mask)
        return x


class Upsampling(nn.Module):
    def __init__(self, generator: Tensors, level: int) -> None:
        super().__init__()
        self.stride = _STRIDES[level]
        self.input_rate = PITCHES_PER_FRAME * math.prod(_STRIDES[:level])
        # The last level meets the spectrogram, which has one column more than it has hops.
        self.extra = int(level == len(_STRIDES) - 1)
        up = generator / "ups" / level
        self.upsample = transposed_convolution(
            up["weight"], up["bias"], stride=self.stride, padding=self.stride // 2
        )
        thinning = math.prod(_STRIDES[level + 1 :])
        self.read_source = (generator / "noise_convs" / level).convolution(
            stride=thinning, padding=thinning // 2
        )
        self.refine_source = SnakeBlock(generator / "noise_res" / level)
        self.branches = nn.ModuleList(
            SnakeBlock(generator / "resblocks" / (level * _BRANCHES + i)) for i in range(_BRANCHES)
        )

    def forward(
        self, x: Tensor, source: Tensor, style: Tensor, length: Tensor | None = None
    ) -> Tensor:
        timbre, mask = timbre_of(style), mask_for(x.shape[1], length, self.input_rate)
        x = self.upsample(masked(functional.leaky_relu(as_plane(x), 0.1), mask))
        if self.extra:
            x = torch.cat([x[..., 1:2], x], dim=3)
        mask = mask_for(x.shape[3], length, self.input_rate * self.stride, self.extra)
        x = x + self.refine_source(self.read_source(as_plane(source)), timbre, mask)
        first, *others = self.branches
        total = first(x, timbre, mask)
        for branch in others:
            total += branch(x, timbre, mask)
        return as_sequence(total / _BRANCHES)


class Waveform(nn.Module):
    def __init__(self, generator: Tensors) -> None:
        super().__init__()
        weight, bias = generator["conv_post.weight"], generator["conv_post.bias"]
        self.log_magnitude = convolution(weight[:BINS].clone(), bias[:BINS].clone())
        self.phase = convolution(weight[BINS:].clone(), bias[BINS:].clone())
        self.inverse = InverseStft()

    def forward(self, x: Tensor, length: Tensor | None = None) -> Tensor:
        mask = mask_for(x.shape[1], length, SAMPLES_PER_FRAME // HOP, extra=1)
        x = masked(functional.leaky_relu(as_plane(x)), mask)
        audio: Tensor = self.inverse(self.log_magnitude(x).exp(), self.phase(x).sin(), mask)
        return audio
