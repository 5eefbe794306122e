"""`torch.stft` and `torch.istft` with a Hann window, exactly, in real convolutions.

Samples are laid out as a plane with one hop in each column, so a window is a few columns wide.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from bench_kokoro.config import CONFIG
from bench_kokoro.stages.padding import as_plane, as_sequence, masked
from bench_kokoro.stages.tensors import convolution

WINDOW: int = CONFIG["istftnet"]["gen_istft_n_fft"]
HOP: int = CONFIG["istftnet"]["gen_istft_hop_size"]
BINS = WINDOW // 2 + 1
_TINY = 1e-30
_LEAST_ENVELOPE = 1e-7  # Keeps 0 / 0 out of the padding.


def _windowed_waves() -> tuple[Tensor, Tensor]:
    """Return the real and imaginary parts of the transform, [bins, window] each."""
    window = torch.hann_window(WINDOW, dtype=torch.float64)
    waves = torch.fft.rfft(torch.diag(window), dim=0)
    return waves.real.float(), waves.imag.float()


class Stft(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        real, imaginary = (wave.view(BINS, -1, HOP).transpose(1, 2) for wave in _windowed_waves())
        self.real = convolution(real, padding=0)
        # The outer bins are real. At -0 their phase would flip from pi to -pi, and it is an input.
        self.imaginary = convolution(imaginary, torch.full((BINS,), _TINY), padding=0)

    def forward(self, samples: Tensor, count: Tensor | None) -> Tensor:
        """Return magnitudes, then phases, as if the signal ended after `count` samples."""
        hops = as_plane(_reflected(samples, count).view(1, -1, HOP))
        real, imaginary = self.real(hops), self.imaginary(hops)
        magnitude = (real * real + imaginary * imaginary).sqrt()
        return torch.cat([magnitude, torch.atan2(imaginary, real)], dim=1)


class InverseStft(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        share = torch.full((BINS, 1), 2 / WINDOW)
        share[[0, -1]] /= 2  # The other bins stand for their mirror images too.
        self.real, self.imaginary = (_overlap_add(wave * share) for wave in _windowed_waves())
        power = torch.hann_window(WINDOW).square().repeat(BINS, 1) / BINS
        self.envelope = _overlap_add(power, torch.full((HOP,), _LEAST_ENVELOPE))

    def forward(self, magnitude: Tensor, phase: Tensor, mask: Tensor | None) -> Tensor:
        magnitude = masked(magnitude, mask)
        hops = self.real(magnitude * phase.cos()) + self.imaginary(magnitude * phase.sin())
        # Not `ones_like`, which has no XNNPACK operator and would cut the graph in two.
        envelope = self.envelope(masked(magnitude * 0 + 1, mask))
        return as_sequence(hops / envelope).reshape(1, -1)


def _reflected(samples: Tensor, count: Tensor | None) -> Tensor:
    if count is None:
        return functional.pad(samples.view(1, 1, -1), (WINDOW // 2,) * 2, mode="reflect")
    places = torch.arange(-WINDOW // 2, samples.shape[0] + WINDOW // 2, device=samples.device)
    last = count - 1
    return samples.index_select(0, (last - (last - places.abs()).abs()).clamp(min=0))


def _overlap_add(waves: Tensor, bias: Tensor | None = None) -> nn.Conv2d:
    by_hop = waves.view(len(waves), -1, HOP)
    return convolution(by_hop.permute(2, 0, 1).flip(2), bias, padding=WINDOW // HOP // 2 - 1)
