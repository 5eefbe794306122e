"""Kokoro as a stock torch module."""

from pathlib import Path
from typing import Any

import torch

from bench import Artifact
from bench_kokoro import stock
from bench_kokoro.config import SAMPLE_RATE


class StockKokoro:
    sample_rate = SAMPLE_RATE

    def __init__(self, artifact: Artifact) -> None:
        self.module = stock.load(Path(artifact.files["checkpoint"]))

    def arguments(self, model_input: Any) -> tuple[str, torch.Tensor]:
        return model_input["phonemes"], torch.tensor([model_input["style"]])
