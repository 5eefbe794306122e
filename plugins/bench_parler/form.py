"""Parler-TTS as a step decoder. Its layers, caches and codec are the package's own."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache, EncoderDecoderCache, StaticCache

from bench import Artifact, OptionValue
from bench_parler.generation import ParlerGeneration
from bench_parler.loading import load


class ParlerDecoder:
    _cache: Any = None
    _voice: Tensor
    """The description, encoded."""

    def __init__(self, artifact: Artifact) -> None:
        files, chosen = artifact.files, artifact.details
        self.module = load(Path(files["weights"]), Path(files["config"]), chosen["attention"])
        self.has_static_cache = chosen["cache"] == "static"
        self.chunk_steps = int(chosen["stream"])
        self._mask_grows = chosen["mask"] == "growing"
        self._slots = int(chosen["slots"])

    def settings(self) -> dict[str, OptionValue]:
        attention = type(self.module.decoder.model.decoder.layers[0].self_attn).__name__
        is_static = isinstance(self._cache.self_attention_cache, StaticCache)
        return {
            "attention": "sdpa" if "Sdpa" in attention else "eager",
            "cache": "static" if is_static else "growing",
            "mask": "growing" if self._mask_grows else "fixed",
            "stream": self.chunk_steps,
            **({"slots": self._slots} if is_static else {}),
        }

    def begin(self, model_input: Any) -> ParlerGeneration:
        return ParlerGeneration(self, model_input)

    def prefill(self, description: Tensor, prompt: Tensor, codes: Tensor) -> Tensor:
        model = self.module
        voice = model.text_encoder(input_ids=description).last_hidden_state
        voice = model.enc_to_dec_proj(voice) if hasattr(model, "enc_to_dec_proj") else voice
        if self._cache is None or not self.has_static_cache:
            self._voice, self._cache = voice, self._new_cache(voice.shape[1])
        else:  # A graph reads these where they lie. The description is the same for a whole run.
            self._voice.copy_(voice)
            self._cache.reset()
        length = prompt.shape[1] + 1
        positions = torch.arange(length, device=prompt.device)
        return self._decode(codes, positions, self.mask(length), model.embed_prompts(prompt))

    def step(self, *inputs: Tensor) -> Tensor:
        codes, position, mask = inputs
        return self._decode(codes, position, mask, None)

    def rehearsals(self) -> Sequence[Sequence[Tensor]]:
        """The first request has met a fixed mask's one shape. A growing one has too many."""
        return ()

    def mask(self, used: int) -> Tensor:
        """A fixed mask can be all ones: the decoder hides what lies past its position anyway."""
        return self._ones[:, :used].clone() if self._mask_grows else self._ones

    def _decode(
        self, codes: Tensor, position: Tensor, mask: Tensor, prompt: Tensor | None
    ) -> Tensor:
        output = self.module.decoder(
            input_ids=codes,
            attention_mask=mask,
            encoder_hidden_states=self._voice,
            prompt_hidden_states=prompt,
            past_key_values=self._cache,
            cache_position=position,
            use_cache=True,
        )
        logits: Tensor = output.logits[:, -1]
        return logits

    def _new_cache(self, description_length: int) -> Any:
        if not self.has_static_cache:
            return EncoderDecoderCache(DynamicCache(), DynamicCache())
        shaped_as = {"encoder_outputs": [torch.empty(1, description_length)]}
        cache = self.module._get_cache("static", 1, self._slots, shaped_as)
        # The package asks by an old name, whose warning would break the compiled graph.
        cache.self_attention_cache.get_max_length = lambda: self._slots
        return cache

    @cached_property
    def _ones(self) -> Tensor:
        return torch.ones(1, self._slots, dtype=torch.long, device=self.module.device)
