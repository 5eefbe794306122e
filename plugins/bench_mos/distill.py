"""Microsoft's Distill-MOS, imported from its wheels. Installing them could replace torch."""

import sys
from importlib import import_module
from io import BytesIO
from types import ModuleType
from zipfile import ZipFile

import numpy as np
import torch

from bench import Output, Scorer, Unavailable, Wheel

_MODEL = Wheel(
    "61/a7/0fbf748c29cf0cf9d0cfae9e8b31190ab33360cc34fb88b06bec1a44e320",
    "distillmos-0.9.1-py3-none-any.whl",
    "f82e5326ed963ddc28a3e079ded4dbb1bd072ad54be5bdc4380290a9bce3536a",
)
_LAYERS = Wheel(
    "71/83/0c630d81dc5ae183c3d32df7004949db026eeff5872e386ed3b2a820ba08",
    "xls_r_sqa-0.1.0-py3-none-any.whl",
    "7ed4587df6f46879bc4ad8773cc58fef80169d809edd5dab63bd9021b1355f0f",
)
_RATE, _WINDOW = 16_000, 122_880
_MOST_WINDOWS = 4
"""Left to itself it takes one for each second, all at once, so a passage would fill the memory."""


class DistillMos(Scorer):
    def __init__(self) -> None:
        wheel, layers = _MODEL.fetch().path, _LAYERS.fetch().path
        sys.path[:0] = [str(wheel), str(layers)]
        # Only its command uses torchaudio, which loads beside just one version of torch.
        sys.modules["torchaudio"] = ModuleType("torchaudio")
        self._model = import_module("distillmos").ConvTransformerSQAModel(load_weights=False).eval()
        with ZipFile(wheel) as files:
            weights = BytesIO(files.read("distillmos/weights/distill_mos_v7.pt"))
        self._model.load_state_dict(torch.load(weights, "cpu", weights_only=True)["model"])

    def score(self, text: str, output: Output, reference: Output | None) -> dict[str, float]:
        if output.kind != "audio" or not output.values.size:
            raise Unavailable("There is no audio to rate.")
        count = max(1, round(output.values.size * _RATE / output.rate))
        samples = np.fft.irfft(np.fft.rfft(output.values)[: count // 2 + 1], count)
        windows = min(-(-count // _WINDOW), _MOST_WINDOWS)
        starts = np.linspace(0, max(0, count - _WINDOW), windows).astype(int)
        with torch.inference_mode():
            parts = (torch.tensor(samples[None, at : at + _WINDOW]).float() for at in starts)
            return {"mos": float(np.mean([self._model(part).item() for part in parts]))}
