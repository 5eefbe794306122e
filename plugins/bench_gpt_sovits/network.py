"""The decoder: post-norm transformer layers over phonemes, then semantic tokens."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from bench_gpt_sovits.limits import FEATURE_WIDTH

Remember = Callable[[int, Tensor, Tensor], tuple[Tensor, Tensor]]
"""Takes a layer's number and its new keys and values. Returns all that it is to attend to."""


@dataclass(frozen=True)
class Sizes:
    layers: int
    width: int
    heads: int
    phonemes: int
    vocabulary: int

    @property
    def end_token(self) -> int:
        return self.vocabulary - 1


class Layer(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        width, self._heads = sizes.width, sizes.heads
        self.to_qkv, self.from_heads = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.linear1, self.linear2 = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(
        self,
        x: Tensor,
        mask: Tensor | None,
        remember: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]],
    ) -> Tensor:
        query, key, value = (
            self.to_qkv(x).view(1, len(x), 3, self._heads, -1).permute(2, 0, 3, 1, 4)
        )
        attended = functional.scaled_dot_product_attention(query, *remember(key, value), mask)
        x = self.norm1(x + self.from_heads(attended.transpose(1, 2).reshape(x.shape)))
        output: Tensor = self.norm2(x + self.linear2(self.linear1(x).relu()))
        return output


class Network(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.sizes = sizes
        self.features = nn.Linear(FEATURE_WIDTH, sizes.width)
        self.phonemes = nn.Embedding(sizes.phonemes, sizes.width)
        self.tokens = nn.Embedding(sizes.vocabulary, sizes.width)
        self.text_position_scale = nn.Parameter(torch.ones(1))
        self.audio_position_scale = nn.Parameter(torch.ones(1))
        self.layers = nn.ModuleList(Layer(sizes) for _ in range(sizes.layers))
        self.head = nn.Linear(sizes.width, sizes.vocabulary, bias=False)

    def embed_text(self, phonemes: Tensor, features: Tensor) -> Tensor:
        places = self._sinusoids(torch.arange(len(phonemes), device=phonemes.device))
        embedded: Tensor = self.phonemes(phonemes) + self.features(features)
        return embedded + self.text_position_scale * places

    def embed_audio(self, tokens: Tensor, places: Tensor) -> Tensor:
        """`places` count from the voice prompt's first token, not from the text."""
        embedded: Tensor = self.tokens(tokens)
        return embedded + self.audio_position_scale * self._sinusoids(places)

    def forward(self, x: Tensor, mask: Tensor | None, remember: Remember) -> Tensor:
        """Take [length, width], and return the logits that follow its last row."""
        for number, layer in enumerate(self.layers):
            x = layer(x, mask, partial(remember, number))
        logits: Tensor = self.head(x[-1:])
        return logits

    def _sinusoids(self, places: Tensor) -> Tensor:
        width = self.sizes.width
        evens = torch.arange(0, width, 2, dtype=torch.float32, device=places.device)
        angles = places[:, None] * (evens * (-math.log(10_000) / width)).exp()
        waves = torch.stack([angles.sin(), angles.cos()], dim=-1)
        return waves.flatten(1).to(self.head.weight.dtype)
