"""The layers through which the voice acts."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from bench_kokoro.config import STYLE_WIDTH
from bench_kokoro.stages.padding import masked, mean_over_time
from bench_kokoro.stages.precision import in_full
from bench_kokoro.stages.tensors import Tensors, convolution, linear, transposed_convolution

EPSILON = 1e-5
_LEAK = 0.2


def timbre_of(style: Tensor) -> Tensor:
    return style[:, : STYLE_WIDTH // 2]


def manner_of(style: Tensor) -> Tensor:
    return style[:, STYLE_WIDTH // 2 :]


def scale_and_shift(
    tensors: Tensors, gain: Tensor | float = 1.0, offset: Tensor | float = 0.0
) -> tuple[Tensor, Tensor]:
    """Fold (1 + gamma) * (gain * x + offset) + beta into two maps of the style, bias last."""
    gamma, beta = torch.cat([tensors["fc.weight"], tensors["fc.bias"][:, None]], dim=1).chunk(2)
    gamma[:, -1] += 1
    return gamma * gain, gamma * offset + beta


def affine(matrix: Tensor) -> nn.Linear:
    return linear(matrix[:, :-1], matrix[:, -1])


class StyledNorm(nn.Module):
    """Instance norm over the speech alone, scaled and shifted by the style, then by `factor`."""

    def __init__(self, tensors: Tensors, factor: Tensor | float = 1.0) -> None:
        super().__init__()
        maps = scale_and_shift(
            tensors, tensors["norm.weight"][:, None], tensors["norm.bias"][:, None]
        )
        self.scale, self.shift = (affine(matrix * factor) for matrix in maps)

    def forward(self, x: Tensor, style: Tensor, mask: Tensor | None) -> Tensor:
        x = in_full(x)
        centred = x - mean_over_time(x, mask)
        spread = torch.rsqrt(mean_over_time(centred * centred, mask) + EPSILON)
        scale: Tensor = self.scale(style).view(1, -1, 1, 1)
        shift: Tensor = self.shift(style).view(1, -1, 1, 1)
        return centred.mul_(spread * scale).add_(shift)


class StyledBlock(nn.Module):
    """The residual block of the prosody predictor and the decoder. Some double the length."""

    def __init__(self, tensors: Tensors) -> None:
        super().__init__()
        self.norm1, self.norm2 = StyledNorm(tensors / "norm1"), StyledNorm(tensors / "norm2")
        self.conv1, self.conv2 = (
            (tensors / "conv1").convolution(),
            (tensors / "conv2").convolution(),
        )
        self.pool: nn.Module | None = None
        self.shortcut: nn.Module = nn.Identity()
        if "pool.weight" in tensors:
            weight, bias = tensors["pool.weight"], tensors["pool.bias"]
            self.pool = transposed_convolution(weight, bias, stride=2, groups=len(weight))
            repeating = tensors["conv1x1.weight"].transpose(0, 1).repeat(1, 1, 2)
            self.shortcut = transposed_convolution(repeating, None, stride=2)
        elif "conv1x1.weight" in tensors:
            self.shortcut = convolution(tensors["conv1x1.weight"])

    def forward(
        self, x: Tensor, style: Tensor, mask: Tensor | None, output_mask: Tensor | None
    ) -> Tensor:
        y = masked(functional.leaky_relu(self.norm1(x, style, mask), _LEAK), mask)
        if self.pool is not None:
            y = masked(self.pool(y)[..., 1:], output_mask)
        y = self.norm2(self.conv1(y), style, output_mask)
        y = self.conv2(masked(functional.leaky_relu(y, _LEAK), output_mask))
        total: Tensor = y + self.shortcut(x)
        return total * math.sqrt(0.5)
