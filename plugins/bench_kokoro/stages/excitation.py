"""The vocoder's source: harmonics of the pitch, with noise, as a spectrogram."""

import math

import torch
from torch import Tensor, nn

from bench_kokoro.config import (
    HARMONICS,
    PITCHES_PER_FRAME,
    SAMPLE_RATE,
    SAMPLES_PER_FRAME,
    SAMPLES_PER_PITCH,
)
from bench_kokoro.stages.fourier import HOP, Stft
from bench_kokoro.stages.padding import as_plane, as_sequence, mask_for, masked
from bench_kokoro.stages.precision import in_full, without_autocast
from bench_kokoro.stages.tensors import Tensors, convolution

_VOICED_ABOVE_HZ = 10
_AMPLITUDE = 0.1
_VOICED_NOISE = 0.003


class Excitation(nn.Module):
    """Works on [1, harmonics, pitch values, samples of each].

    Stock Kokoro also draws a starting phase, which its resampling then passes over.
    """

    def __init__(self, tensors: Tensors) -> None:
        super().__init__()
        self.multiples = nn.Buffer(torch.arange(1.0, HARMONICS + 1).view(1, -1, 1, 1))
        from_centre = (torch.arange(SAMPLES_PER_PITCH) + 0.5) / SAMPLES_PER_PITCH - 0.5
        self.before_centre = nn.Buffer(from_centre.clamp(max=0).view(1, 1, 1, -1))
        self.after_centre = nn.Buffer(from_centre.clamp(min=0).view(1, 1, 1, -1))
        self.mix = convolution(tensors["weight"][..., None], tensors["bias"])
        self.stft = Stft()

    def forward(self, pitch: Tensor, noise: Tensor, length: Tensor | None = None) -> Tensor:
        with without_autocast(pitch):
            return self._spectrogram(in_full(pitch), noise, length)

    def _spectrogram(self, pitch: Tensor, noise: Tensor, length: Tensor | None) -> Tensor:
        mask = mask_for(pitch.shape[1], length, PITCHES_PER_FRAME)
        pitch = masked(as_plane(pitch), mask).view(1, 1, -1, 1)
        voiced = (pitch > _VOICED_ABOVE_HZ).float()
        noise = noise.view(1, -1, HARMONICS, SAMPLES_PER_PITCH).transpose(1, 2)
        noise_level = voiced * _VOICED_NOISE + (1 - voiced) * (_AMPLITUDE / 3)
        waves = self._phases(pitch).sin_().mul_(voiced * _AMPLITUDE).add_(noise * noise_level)
        samples = self.mix(waves).tanh().reshape(-1)
        count = None if length is None else length * SAMPLES_PER_FRAME
        spectrogram = self.stft(samples, count)
        mask = mask_for(spectrogram.shape[3], length, SAMPLES_PER_FRAME // HOP, extra=1)
        return as_sequence(masked(spectrogram, mask))

    def _phases(self, pitch: Tensor) -> Tensor:
        """Accumulate each harmonic's phase, and interpolate it to every sample."""
        turns = (pitch * self.multiples / SAMPLE_RATE) % 1
        centres = turns.cumsum(2) * (2 * math.pi) * SAMPLES_PER_PITCH
        previous = torch.cat([centres[:, :, :1], centres[:, :, :-1]], dim=2)
        following = torch.cat([centres[:, :, 1:], centres[:, :, -1:]], dim=2)
        offsets = (centres - previous) * self.before_centre
        return offsets.add_((following - centres) * self.after_centre).add_(centres)
