"""A model. It runs on every backend that takes a torch module, `cpu` and `rocm` included."""

from typing import Any

import torch

from bench import Artifact, Model, Options, Prepared, Sentence, Weights


class Beeps(Model):
    def weights(self) -> Weights:
        return Weights(kind="synthetic", source="beeps", sha256="none")

    def prepare(self, sentence: Sentence) -> Prepared:
        letters = list(sentence.text.encode())
        return Prepared(input=letters, length=len(letters))

    def provide(self, form: str, backend_options: Options) -> Artifact:
        return Artifact()


class Beeper(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.smooth = torch.nn.Conv1d(1, 1, kernel_size=5, padding=2, bias=False)
        torch.nn.init.constant_(self.smooth.weight, 0.05)

    def forward(self, letters: torch.Tensor) -> torch.Tensor:
        pitch = letters.repeat_interleave(1000) / 400
        audio: torch.Tensor = self.smooth(pitch.cumsum(0).sin()[None, None])
        return audio


class BeepsForm:
    sample_rate = 16_000

    def __init__(self, artifact: Artifact) -> None:
        self.module = Beeper().eval()

    def arguments(self, model_input: Any) -> tuple[torch.Tensor]:
        return (torch.tensor(model_input),)
