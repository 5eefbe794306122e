from functools import cached_property
from pathlib import Path
from unittest.mock import patch

import pytest
import torch

from bench import Cache, ModelContext, Sentence
from bench.forms import STAGES
from bench_kokoro import stock
from bench_kokoro.config import HARMONICS, SAMPLES_PER_PITCH
from bench_kokoro.model import Kokoro
from bench_kokoro.stages.form import StagedKokoro


class RealKokoro:
    """The stock model and its stages, on the real weights."""

    def __init__(self):
        options = {"weights": None, "voice": None}
        self.model = Kokoro(ModelContext(options, Cache.default(), lambda _: None))
        self.artifact = self.model.provide(STAGES, {})
        self.form = StagedKokoro(self.artifact)

    @cached_property
    def modules(self):
        return self.form.modules()

    @cached_property
    def stock(self):
        return stock.load(Path(self.artifact.files["checkpoint"]))

    def input_for(self, phonemes):
        return self.model.prepare(Sentence(phonemes, frozen={"kokoro": phonemes})).input

    def stock_speech(self, model_input):
        """Return the audio, and the noise that went into it, laid out as the stages take it."""
        drawn = []

        def draw(like):
            drawn.append(torch.randn(like.shape, generator=torch.Generator().manual_seed(0)))
            return drawn[-1]

        with patch("torch.randn_like", draw):
            audio = self.stock(model_input["phonemes"], torch.tensor([model_input["style"]]))
        return audio, drawn[0].view(1, -1, SAMPLES_PER_PITCH, HARMONICS).transpose(2, 3).flatten(2)


@pytest.fixture(scope="module")
def kokoro():
    return RealKokoro()
