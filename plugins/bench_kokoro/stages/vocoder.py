"""The vocoder's two levels of upsampling, where nine tenths of the arithmetic lie."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from bench_kokoro.config import CONFIG, PITCHES_PER_FRAME
from bench_kokoro.stages.fourier import BINS, InverseStft
from bench_kokoro.stages.padding import as_plane, as_sequence, mask_for, masked
from bench_kokoro.stages.precision import in_full, without_autocast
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
        self.each = [SnakeLayer(tensors, index) for index in range(len(_DILATIONS))]
        self.layers = nn.ModuleList(self.each)

    def forward(self, x: Tensor, style: Tensor, mask: Tensor | None) -> Tensor:
        for layer in self.layers:
            x = layer(x, style, mask)
        return x


class Branches(nn.ModuleList):
    def forward(self, x: Tensor, style: Tensor, mask: Tensor | None) -> Tensor:
        first, *others = self
        total: Tensor = first(x, style, mask)
        for branch in others:
            total += branch(x, style, mask)
        return total / len(self)


class Join(nn.Module):
    def forward(self, source: Tensor, *parts: Tensor) -> Tensor:
        return source + (torch.cat(parts, dim=3) if parts[1:] else parts[0])


class Upsampling(nn.Module):
    """One level: more columns of fewer channels, joined by the source and refined."""

    def __init__(self, generator: Tensors, level: int) -> None:
        super().__init__()
        self.stride = _STRIDES[level]
        self.input_rate = PITCHES_PER_FRAME * math.prod(_STRIDES[:level])
        weight, bias = generator[f"ups.{level}.weight"], generator[f"ups.{level}.bias"]
        padding = self.stride // 2
        self.upsample = transposed_convolution(weight, bias, stride=self.stride, padding=padding)
        # The last level meets the spectrogram, which has one column more. Stock Kokoro puts a copy
        # of its second column first. Slicing that out would cut an exported graph in two.
        self.second_column = None
        if level == len(_STRIDES) - 1:
            self.second_column = convolution(weight[:, :, padding + 1].T[..., None], bias.clone())
        thinning = math.prod(_STRIDES[level + 1 :])
        self.read_source = (generator / "noise_convs" / level).convolution(
            stride=thinning, padding=thinning // 2
        )
        self.refine_source = SnakeBlock(generator / "noise_res" / level)
        self.join = Join()
        self.branches = Branches(
            SnakeBlock(generator / "resblocks" / (level * _BRANCHES + i)) for i in range(_BRANCHES)
        )

    def forward(
        self, latent: Tensor, source: Tensor, style: Tensor, length: Tensor | None = None
    ) -> Tensor:
        return as_sequence(self.refined(latent, source, style, length)[0])

    def refined(
        self, latent: Tensor, source: Tensor, style: Tensor, length: Tensor | None
    ) -> tuple[Tensor, Tensor | None]:
        """Return a plane and its mask."""
        timbre, extra = timbre_of(style), int(self.second_column is not None)
        x = self.read_source(as_plane(source))
        mask = mask_for(x.shape[3], length, self.input_rate * self.stride, extra)
        x = self.refine_source(x, timbre, mask)
        x = self.join(x, *self._upsampled(latent, length))
        return self.branches(x, timbre, mask), mask

    def _upsampled(self, latent: Tensor, length: Tensor | None) -> list[Tensor]:
        mask = mask_for(latent.shape[1], length, self.input_rate)
        first = [self.second_column(_activated(latent[:, :1]))] if self.second_column else []
        return [*first, self.upsample(masked(_activated(latent), mask))]


class Synthesis(nn.Module):
    """The last level and the waveform are one step, since the value between them is the largest."""

    def __init__(self, generator: Tensors) -> None:
        super().__init__()
        self.upsampling = Upsampling(generator, len(_STRIDES) - 1)
        weight, bias = generator["conv_post.weight"], generator["conv_post.bias"]
        self.log_magnitude = convolution(weight[:BINS].clone(), bias[:BINS].clone())
        self.phase = convolution(weight[BINS:].clone(), bias[BINS:].clone())
        self.inverse = InverseStft()

    def forward(
        self, latent: Tensor, source: Tensor, style: Tensor, length: Tensor | None = None
    ) -> Tensor:
        x, mask = self.upsampling.refined(latent, source, style, length)
        x = masked(functional.leaky_relu_(x), mask)
        log_magnitude, phase = self.log_magnitude(x), self.phase(x)
        with without_autocast(phase):
            audio: Tensor = self.inverse(in_full(log_magnitude).exp(), in_full(phase).sin(), mask)
        return audio


def _activated(latent: Tensor) -> Tensor:
    return functional.leaky_relu(as_plane(latent), 0.1)
