"""Matrices that turn a convolution over a tile into fewer products than it has terms."""

import torch
from torch import Tensor, nn

FOURIER_TILE = 24
_WINOGRAD_POINTS = (0, 1, -1, 2, -2, 0.5, -0.5)
"""With more of them, fp32 would lose too many digits."""


def convolution_transforms(width: int) -> tuple[Tensor, Tensor, Tensor]:
    """Return matrices for which `synthesis @ ((analysis @ tile) * (of_kernel @ kernel))` is the
    correlation of the tile with a kernel of that width, wherever the kernel lies wholly in it."""
    analysis, of_kernel, synthesis = _winograd(width) if width <= 3 else _fourier(width)
    return analysis.float().contiguous(), of_kernel.float(), synthesis.float().contiguous()


def _fourier(width: int) -> tuple[Tensor, Tensor, Tensor]:
    """The first and last frequencies are real. Each other takes three products, as Gauss did it:
    (a + bi)(c + di) = (a + b)c (1 + i) + a(d - c) i - b(c + d).
    """
    waves = torch.fft.rfft(torch.eye(FOURIER_TILE, dtype=torch.float64), dim=0)
    outer, inner = waves[[0, -1]].real, waves[1:-1]
    a, b, c, d = inner.real, inner.imag, inner.real, -inner.imag
    analysis = torch.cat([outer, a + b, a, b])
    of_kernel = torch.cat([outer, c, d - c, c + d])
    synthesis = torch.cat([outer, 2 * (a + b), 2 * b, -2 * a]).T / FOURIER_TILE
    return analysis, of_kernel[:, :width], synthesis[: FOURIER_TILE - width + 1]


def _winograd(width: int) -> tuple[Tensor, Tensor, Tensor]:
    """Polynomials are multiplied by their values at the points, and at infinity."""
    points = torch.tensor(_WINOGRAD_POINTS, dtype=torch.float64)

    def values(terms: int) -> Tensor:
        return torch.cat([torch.vander(points, terms, increasing=True), torch.eye(terms)[-1:]])

    tile = len(points) + 1
    return values(tile).inverse().T, values(width), values(tile - width + 1).T


def keeps_length(layer: nn.Conv2d) -> bool:
    """Whether it is an ordinary convolution along one row, with an output for each position."""
    height, width = layer.kernel_size
    is_plain = (height, layer.stride, layer.groups, layer.padding_mode) == (1, (1, 1), 1, "zeros")
    return is_plain and layer.padding == (0, layer.dilation[1] * (width - 1) / 2)
