"""The steps that work on frames: pitch and energy, then the decoder. Each doubles the rate."""

import torch
from torch import Tensor, nn

from bench_kokoro.stages.padding import as_plane, as_sequence, mask_for
from bench_kokoro.stages.styling import StyledBlock, manner_of, timbre_of
from bench_kokoro.stages.tensors import Tensors


class Contour(nn.Module):
    """Predicts the pitch, which the checkpoint calls F0, or the energy, N."""

    def __init__(self, predictor: Tensors, name: str) -> None:
        super().__init__()
        self.before, self.doubling, self.after = (
            StyledBlock(predictor / name / index) for index in range(3)
        )
        self.project = (predictor / f"{name}_proj").convolution()

    def forward(self, x: Tensor, style: Tensor, length: Tensor | None = None) -> Tensor:
        manner, (mask, doubled) = manner_of(style), _masks(x, length)
        x = self.before(as_plane(x), manner, mask, mask)
        x = self.doubling(x, manner, mask, doubled)
        return as_sequence(self.project(self.after(x, manner, doubled, doubled)))


class Decoder(nn.Module):
    def __init__(self, tensors: Tensors) -> None:
        super().__init__()
        self.halve_pitch = (tensors / "F0_conv").convolution(stride=2)
        self.halve_energy = (tensors / "N_conv").convolution(stride=2)
        self.reminder = (tensors / "asr_res.0").convolution()
        self.encode = StyledBlock(tensors / "encode")
        self.decode = nn.ModuleList(StyledBlock(tensors / "decode" / index) for index in range(3))
        self.doubling = StyledBlock(tensors / "decode.3")

    def forward(
        self,
        phonemes: Tensor,
        pitch: Tensor,
        energy: Tensor,
        style: Tensor,
        length: Tensor | None = None,
    ) -> Tensor:
        timbre, (mask, doubled) = timbre_of(style), _masks(phonemes, length)
        phonemes = as_plane(phonemes)
        contours = [self.halve_pitch(as_plane(pitch)), self.halve_energy(as_plane(energy))]
        reminders = [self.reminder(phonemes), *contours]
        x = self.encode(torch.cat([phonemes, *contours], dim=1), timbre, mask, mask)
        for block in self.decode:
            x = block(torch.cat([x, *reminders], dim=1), timbre, mask, mask)
        return as_sequence(self.doubling(torch.cat([x, *reminders], dim=1), timbre, mask, doubled))


def _masks(frames: Tensor, length: Tensor | None) -> tuple[Tensor | None, Tensor | None]:
    return mask_for(frames.shape[1], length), mask_for(2 * frames.shape[1], length, rate=2)
