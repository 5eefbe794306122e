"""A Piper voice as an ONNX file."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bench import Artifact, Output


class OnnxPiper:
    def __init__(self, artifact: Artifact) -> None:
        self.path = artifact.files["graph"]
        self._sample_rate = int(artifact.details["sample_rate"])

    def feeds(self, model_input: Any) -> dict[str, Any]:
        # The graph still draws its noise, and multiplies it by these zeros. So the work is the
        # same, while every runtime must give the same durations and the same audio.
        scales = [0, model_input["length_scale"], 0]
        feeds = {
            "input": np.array([model_input["ids"]], dtype=np.int64),
            "input_lengths": np.array([len(model_input["ids"])], dtype=np.int64),
            "scales": np.array(scales, dtype=np.float32),
        }
        if (speaker := model_input["speaker"]) is not None:
            feeds["sid"] = np.array([speaker], dtype=np.int64)
        return feeds

    def output(self, results: Sequence[Any]) -> Output:
        return Output(results[0].reshape(-1), self._sample_rate)
