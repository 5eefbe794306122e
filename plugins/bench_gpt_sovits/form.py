"""GPT-SoVITS as a step decoder."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bench import Artifact, OptionValue, Output
from bench_gpt_sovits import checkpoint
from bench_gpt_sovits.caches import GrowingCache, StaticCache
from bench_gpt_sovits.limits import FEATURE_WIDTH, LEAST_STEPS, TOKENS_PER_SECOND
from bench_gpt_sovits.sampling import Sampling


class SemanticDecoder:
    def __init__(self, artifact: Artifact) -> None:
        chosen = artifact.details
        self.network = checkpoint.load(Path(artifact.files["checkpoint"]))
        self.cache: StaticCache | GrowingCache = (
            StaticCache(self.network.sizes, is_masked=chosen["mask"] == "true")
            if chosen["cache"] == "static"
            else GrowingCache()
        )
        self.chunk_size = int(chosen["stream"])
        self.module = nn.ModuleList([self.network, self.cache])

    @property
    def has_static_cache(self) -> bool:
        return isinstance(self.cache, StaticCache)

    def settings(self) -> dict[str, OptionValue]:
        if isinstance(self.cache, StaticCache):
            return {"cache": "static", "mask": self.cache.is_masked, "stream": self.chunk_size}
        return {"cache": "growing", "stream": self.chunk_size}

    def begin(self, model_input: Any) -> "SemanticGeneration":
        return SemanticGeneration(self, model_input)

    def step(self, *inputs: Tensor) -> Tensor:
        """`position` has the token's slot in the cache, and its place among the audio tokens."""
        token, position, window = inputs
        slot, place = position.split(1)
        x = self.network.embed_audio(token, place)
        remember = partial(self.cache.add, slot, window)
        logits: Tensor = self.network(x, self.cache.mask(slot, window), remember)
        return logits

    def rehearsals(self) -> Iterator[Sequence[Tensor]]:
        for size in self.cache.windows:
            yield self.tensor([0]), self.tensor([size - 1, 0]), self.slots(size)

    def tensor(self, values: Sequence[int]) -> Tensor:
        return torch.tensor(values, device=self.network.head.weight.device)

    def slots(self, count: int) -> Tensor:
        return torch.arange(count, device=self.network.head.weight.device)


class SemanticGeneration:
    def __init__(self, form: SemanticDecoder, model_input: Any) -> None:
        self._form, self._sampling = form, Sampling(**model_input["sampling"])
        self._phonemes = form.tensor(model_input["phonemes"])
        self._prompt = form.tensor(model_input["prompt"])
        self._most_steps: int = model_input["steps"]
        self._prefilled = len(self._phonemes) + len(self._prompt)
        self._position = form.tensor([self._prefilled - 1, len(self._prompt) - 1])
        self._has_occurred = self._prompt.new_zeros(form.network.sizes.vocabulary, dtype=torch.bool)
        self._has_occurred[self._prompt] = True
        self._tokens: list[int] = []
        self._sent = 0

    @property
    def is_complete(self) -> bool:
        return len(self._tokens) >= self._most_steps

    def prefill(self) -> Tensor:
        form, network, text = self._form, self._form.network, len(self._phonemes)
        features = network.head.weight.new_zeros(text, FEATURE_WIDTH)
        prompt = network.embed_audio(self._prompt, form.slots(len(self._prompt)))
        x = torch.cat([network.embed_text(self._phonemes, features), prompt])
        # Text sees all of the text, and audio sees that and the audio before it.
        slots = form.slots(len(x))
        logits: Tensor = network(x, (slots <= slots[:, None]) | (slots < text), form.cache.fill)
        return logits

    def draw(self, logits: Tensor) -> list[int] | None:
        scores = self._sampling.penalised(logits[0].float(), self._has_occurred)
        if not self._sampling.eos or len(self._tokens) < LEAST_STEPS:
            scores = scores[:-1]
        drawn, likeliest = torch.stack([self._sampling.draw(scores), scores.argmax()]).tolist()
        return None if self._form.network.sizes.end_token in (drawn, likeliest) else [drawn]

    def accept(self, tokens: Sequence[int]) -> list[Output]:
        self._tokens += tokens
        self._has_occurred[tokens[0]] = True
        self._position = self._position + 1
        return self.finish() if len(self._tokens) - self._sent == self._form.chunk_size else []

    def step_inputs(self) -> tuple[Tensor, Tensor, Tensor]:
        form = self._form
        window = form.cache.window(self._prefilled + len(self._tokens))
        return form.tensor(self._tokens[-1:]), self._position, form.slots(window)

    def finish(self) -> list[Output]:
        unsent, self._sent = self._tokens[self._sent :], len(self._tokens)
        return [Output(np.array(unsent), TOKENS_PER_SECOND, "tokens")] if unsent else []
