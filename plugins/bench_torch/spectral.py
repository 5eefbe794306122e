"""A wide convolution in a fraction of the multiplications, by overlap-save.

The signal is cut into overlapping tiles. In a tile's spectrum, convolving is one matrix product for
each frequency, whatever the kernel's width. At width 11, 14 outputs take 35 real products in place
of 154. The transform is unitary, so the result is as accurate as the direct one.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from bench_torch.transforms import FOURIER_TILE, convolution_transforms, keeps_length

_LEAST_WIDTH = 7
_LEAST_CHANNELS = 64
_BATCH_BYTES = 6 << 20  # Spectra stay in the cache from one product to the next.


def suits(layer: nn.Conv2d) -> bool:
    """Whether it keeps a row's length, and is large enough to repay the transforms."""
    return (
        keeps_length(layer)
        and _LEAST_WIDTH <= layer.kernel_size[1] <= FOURIER_TILE // 2
        and min(layer.in_channels, layer.out_channels) >= _LEAST_CHANNELS
    )


class SpectralConvolution(nn.Module):
    def __init__(self, layer: nn.Conv2d) -> None:
        super().__init__()
        width = layer.kernel_size[1]
        self._dilation, self._margin = layer.dilation[1], int(layer.padding[1])
        self._hop = FOURIER_TILE - width + 1
        self._channels = layer.out_channels
        self._analysis, of_kernel, self._synthesis = convolution_transforms(width)
        self._weights = torch.einsum("pk,oik->pio", of_kernel, layer.weight[:, :, 0]).contiguous()
        self._bias = layer.bias
        spectrum_bytes = 4 * len(self._weights) * layer.in_channels
        self._batch = max(1, _BATCH_BYTES // (spectrum_bytes * self._dilation))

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
            windows = rows[phase::dilation].unfold(0, FOURIER_TILE, self._hop).transpose(1, 2)
            torch.bmm(self._analysis.expand(tiles, -1, -1), windows, out=spectra[phase])
        mixed = torch.bmm(spectra.flatten(0, 1).transpose(0, 1), self._weights)
        if self._bias is not None:  # A constant is the first frequency alone.
            mixed[0] += self._bias * FOURIER_TILE
        mixed = mixed.view(products, dilation, tiles, -1).permute(1, 2, 0, 3)
        for phase in range(dilation):
            torch.bmm(self._synthesis.expand(tiles, -1, -1), mixed[phase], out=output[:, :, phase])


def _with_zeros_beyond(rows: Tensor, start: int, stop: int) -> Tensor:
    within = rows[max(0, start) : stop]
    if len(within) == stop - start:
        return within
    return functional.pad(within, (0, 0, max(0, -start), max(0, stop - len(rows))))


def _as_plane(rows: Tensor) -> Tensor:
    return rows.view(1, 1, *rows.shape).permute(0, 3, 1, 2)
