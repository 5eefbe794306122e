"""Kokoro as an ONNX file with the community export's inputs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bench import Artifact, Output
from bench_kokoro.config import SAMPLE_RATE, token_ids


def feeds(model_input: Any) -> dict[str, Any]:
    return {
        "input_ids": np.array([token_ids(model_input["phonemes"])], dtype=np.int64),
        "style": np.array([model_input["style"]], dtype=np.float32),
        "speed": np.ones(1, dtype=np.float32),
    }


class OnnxKokoro:
    def __init__(self, artifact: Artifact) -> None:
        self.path = artifact.files["graph"]

    def feeds(self, model_input: Any) -> dict[str, Any]:
        return feeds(model_input)

    def output(self, results: Sequence[Any]) -> Output:
        return Output(results[0].reshape(-1), SAMPLE_RATE)
