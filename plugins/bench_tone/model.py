"""A "model" that turns any text into a short melody, whose length and notes follow the text."""

import hashlib
import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from bench import Artifact, Model, Options, Output, Prepared, Sentence, Weights

_RATE = 16_000
_SHORTEST = 4000
_SHAPES = 2000
_NOTES = 5


class Tone(Model):
    def weights(self) -> Weights:
        return Weights("synthetic", "tone", hashlib.sha256(b"tone 1").hexdigest())

    def prepare(self, sentence: Sentence) -> Prepared:
        seed = int(hashlib.sha256(sentence.text.encode()).hexdigest()[:12], 16)
        samples = _SHORTEST + 2 * (seed % _SHAPES)
        return Prepared({"seed": seed, "samples": samples}, samples)

    def output_lengths(self, inputs: Sequence[Any]) -> list[int]:
        return [model_input["samples"] for model_input in inputs]

    def provide(self, form: str, backend_options: Options) -> Artifact:
        return Artifact()


class ToneForm:
    def __init__(self, artifact: Artifact) -> None:
        pass

    def render(self, model_input: Any) -> Output:
        choose = random.Random(model_input["seed"])
        notes = np.array([220 * 2 ** (choose.randrange(36) / 12) for _ in range(_NOTES)])
        pitch = notes[np.arange(model_input["samples"]) * _NOTES // model_input["samples"]]
        phase = 2 * np.pi * np.cumsum(pitch) / _RATE
        return Output((0.2 * np.sin(phase)).astype(np.float32), _RATE)
