"""Renders real Kokoro speech, stock or with one change inside the model."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from numpy.typing import NDArray

from bench import Cache, ModelContext, Sentence
from bench.forms import ONNX_FILE, TORCH_MODULE
from bench_kokoro import voices
from bench_kokoro.config import SAMPLES_PER_FRAME
from bench_kokoro.model import Kokoro
from bench_kokoro.onnx_form import OnnxKokoro
from bench_kokoro.torch_form import StockKokoro


@dataclass(frozen=True)
class Take:
    """How one rendering departs from the stock model with seed 0."""

    seed: int = 0
    pitch: float = 1.0
    extra_frame: bool = False
    speed: float = 1.0
    voice: Path | None = None
    disable_complex: bool = False
    padded: bool = False
    onnx: str | None = None


class Speaker:
    def __init__(self, weights: str | None = None) -> None:
        options = {"weights": weights, "voice": None}
        self._model = Kokoro(ModelContext(options, Cache.default(), lambda _: None))

    def say(self, sentence: Sentence, take: Take) -> NDArray[np.float32]:
        model_input = self._model.prepare(sentence).input
        if take.voice:
            voice = voices.load(str(take.voice), lambda _: None)
            model_input = model_input | {"style": voice.style(len(model_input["phonemes"]))}
        if take.onnx:
            return self._say_with_onnx(model_input, take.onnx)
        with torch.random.fork_rng(devices=[]), _changed(self._stock.module, take):
            torch.manual_seed(take.seed)
            return np.asarray(self._stock.module(*self._stock.arguments(model_input), take.speed))

    def word_edges(self, sentence: Sentence) -> list[int]:
        """Return the sample at which each word starts, and then that at which the last ends."""
        model_input = self._model.prepare(sentence).input
        module = self._stock.module
        with patch.object(module.decoder, "forward", lambda *_: torch.zeros(2)):
            frames = module(*self._stock.arguments(model_input), return_output=True).pred_dur
        phonemes = model_input["phonemes"].rstrip(".?!")
        starts = [0, *(at + 1 for at, symbol in enumerate(phonemes) if symbol == " ")]
        return [int(frames[: at + 1].sum()) * SAMPLES_PER_FRAME for at in (*starts, len(phonemes))]

    def _say_with_onnx(self, model_input: Any, precision: str) -> NDArray[np.float32]:
        import onnxruntime

        form = OnnxKokoro(self._model.provide(ONNX_FILE, {"precision": precision}))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        session = onnxruntime.InferenceSession(form.path, options)
        return form.output(session.run(None, form.feeds(model_input))).values

    @cached_property
    def _stock(self) -> StockKokoro:
        return StockKokoro(self._model.provide(TORCH_MODULE, {}))


@contextmanager
def _changed(module: Any, take: Take) -> Iterator[None]:
    decode = module.decoder.forward

    def changed_decode(text: Any, pitch: Any, energy: Any, style: Any) -> Any:
        frames = text.shape[-1]
        padding = frames // 3 if take.padded else 0
        pad = torch.nn.functional.pad
        pitch, energy = (pad(curve, (0, 2 * padding)) for curve in (pitch * take.pitch, energy))
        audio = decode(pad(text, (0, padding)), pitch, energy, style)
        return audio[..., : frames * SAMPLES_PER_FRAME]

    def lengthen(_module: Any, _inputs: Any, logits: Any) -> None:
        # A duration is a sum of sigmoids, and the last is off in any ordinary phoneme.
        logits[0, logits.shape[1] // 2, -1] = 20

    with ExitStack() as stack:
        stack.enter_context(patch.object(module.decoder, "forward", changed_decode))
        if take.extra_frame:
            stack.enter_context(module.predictor.duration_proj.register_forward_hook(lengthen))
        if take.disable_complex:
            # `from kokoro...` would load the text-to-phoneme stack.
            custom = sys.modules["kokoro.custom_stft"].CustomSTFT

            stft = custom(filter_length=20, hop_length=5, win_length=20)
            stack.callback(setattr, module.decoder.generator, "stft", module.decoder.generator.stft)
            module.decoder.generator.stft = stft
        yield
