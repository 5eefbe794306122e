"""A backend. It runs any model that offers a torch module, Kokoro included."""

from collections.abc import Sequence
from typing import Any

import torch

from bench import Engine, Evidence, Output
from bench.forms import TorchModuleForm


class InferenceMode(Engine):
    def configure(self) -> None:
        torch.set_num_threads(self.context.threads)

    def load(self, form: TorchModuleForm) -> None:
        self.form = form

    def stage(self, model_input: Any) -> Sequence[Any]:
        return self.form.arguments(model_input)

    def synthesize(self, request: Sequence[Any]) -> Output:
        with torch.inference_mode():
            self.audio = self.form.module(*request)
        return Output(self.audio.numpy().reshape(-1), self.form.sample_rate)

    def evidence(self) -> Evidence:
        in_effect = self.audio.is_inference()
        fallback = None if in_effect else "The output was not made in inference mode."
        return Evidence(settings={"inference_mode": in_effect}, fallback=fallback)
