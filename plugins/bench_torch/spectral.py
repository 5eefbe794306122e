"""A wide convolution in a fraction of the multiplications, by overlap-save.

The signal is cut into overlapping tiles. In a tile's spectrum, convolving is one matrix product for
each frequency, whatever the kernel's width. At width 11, 14 outputs take 35 real products in place
of 154. The transform is unitary, so the result is as accurate as the direct one.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from bench_torch.onednn import PackedConvolution

_LEAST_WIDTH = 7
_LEAST_CHANNELS = 64
_TILE = 24
_BATCH_BYTES = 6 << 20  # Spectra stay in the cache from one product to the next.


def suits(layer: nn.Conv2d) -> bool:
    """Whether it keeps a row's length, and is large enough to repay the transforms."""
    height, width = layer.kernel_size
    return (
        (height, layer.stride, layer.groups, layer.padding_mode) == (1, (1, 1), 1, "zeros")
        and layer.padding == (0, layer.dilation[1] * (width - 1) / 2)
        and _LEAST_WIDTH <= width <= _TILE // 2
        and min(layer.in_channels, layer.out_channels) >= _LEAST_CHANNELS
    )


class SpectralConvolution(nn.Module):
    def __init__(self, layer: nn.Conv2d) -> None:
        super().__init__()
        width = layer.kernel_size[1]
        self._dilation, self._margin = layer.dilation[1], int(layer.padding[1])
        self._hop = _TILE - width + 1
        self._channels = layer.out_channels
        self._analysis, of_kernel, synthesis = _transforms()
        self._synthesis = synthesis[: self._hop].contiguous()
        weights = torch.einsum("pk,oik->poi", of_kernel[:, :width], layer.weight[:, :, 0])
        products = len(weights)
        mix = nn.Conv2d(
            products * layer.in_channels,
            products * self._channels,
            1,
            groups=products,
            device="meta",
        )
        mix.weight = nn.Parameter(weights.flatten(0, 1)[..., None, None], requires_grad=False)
        mix.bias = None
        if layer.bias is not None:  # A constant is the first frequency alone.
            bias = functional.pad(layer.bias * _TILE, (0, mix.out_channels - self._channels))
            mix.bias = nn.Parameter(bias, requires_grad=False)
        self._mix = PackedConvolution(mix)
        self._batch = max(1, _BATCH_BYTES // (4 * mix.in_channels * self._dilation))

    def forward(self, x: Tensor) -> Tensor:
        """Take [1, channels, 1, length], best with the channels last in memory."""
        rows, span = x[0, :, 0].T, self._hop * self._dilation
        output = x.new_empty(-(-len(rows) // span), self._hop, self._dilation, self._channels)
        for first in range(0, len(output), self._batch):
            tiles = output[first : first + self._batch]
            start, stop = first * span, (first + len(tiles)) * span
            self._convolve(
                _with_zeros_beyond(rows, start - self._margin, stop + self._margin), tiles
            )
        return _as_plane(output.view(-1, self._channels)[: len(rows)])

    def _convolve(self, rows: Tensor, output: Tensor) -> None:
        """A dilated convolution is an ordinary one on each of several interleaved signals."""
        tiles, dilation, products = len(output), self._dilation, len(self._analysis)
        spectra = rows.new_empty(dilation, tiles, products, rows.shape[1])
        for phase in range(dilation):
            windows = rows[phase::dilation].unfold(0, _TILE, self._hop).transpose(1, 2)
            torch.bmm(self._analysis.expand(tiles, -1, -1), windows, out=spectra[phase])
        mixed = self._mix(_as_plane(spectra.view(dilation * tiles, -1)))
        mixed = mixed.permute(0, 2, 3, 1).view(dilation, tiles, products, -1)
        for phase in range(dilation):
            torch.bmm(self._synthesis.expand(tiles, -1, -1), mixed[phase], out=output[:, :, phase])


def _with_zeros_beyond(rows: Tensor, start: int, stop: int) -> Tensor:
    within = rows[max(0, start) : stop]
    if len(within) == stop - start:
        return within
    return functional.pad(within, (0, 0, max(0, -start), max(0, stop - len(rows))))


def _as_plane(rows: Tensor) -> Tensor:
    return rows.view(1, 1, *rows.shape).permute(0, 3, 1, 2)


def _transforms() -> tuple[Tensor, Tensor, Tensor]:
    """Return real matrices with `synthesis @ ((analysis @ x) * (of_kernel @ w))` = correlation.

    The first and last frequencies are real. Each other takes three products, as Gauss did it:
    (a + bi)(c + di) = (a + b)c (1 + i) + a(d - c) i - b(c + d).
    """
    waves = torch.fft.rfft(torch.eye(_TILE, dtype=torch.float64), dim=0)
    outer, inner = waves[[0, -1]].real, waves[1:-1]
    a, b, c, d = inner.real, inner.imag, inner.real, -inner.imag
    analysis = torch.cat([outer, a + b, a, b])
    of_kernel = torch.cat([outer, c, d - c, c + d])
    synthesis = torch.cat([outer, 2 * (a + b), 2 * b, -2 * a]).T / _TILE
    return analysis.float(), of_kernel.float(), synthesis.float()
