"""The steps that work on tokens: ALBERT, the duration predictor and the phoneme encoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from bench_kokoro.config import CONFIG
from bench_kokoro.stages.padding import as_plane, as_sequence, mask_for, masked
from bench_kokoro.stages.styling import affine, manner_of, scale_and_shift
from bench_kokoro.stages.tensors import Tensors, linear

_ALBERT_EPSILON = 1e-12
_HEADS = CONFIG["plbert"]["num_attention_heads"]
_UNSEEN = 1e9


class AlbertEmbedding(nn.Module):
    def __init__(self, bert: Tensors) -> None:
        super().__init__()
        tensors = bert / "embeddings"
        self.words = (tensors / "word_embeddings").embedding()
        self.places = (tensors / "position_embeddings").embedding()
        self.kind = nn.Buffer(tensors["token_type_embeddings.weight"][0].clone())
        self.norm = (tensors / "LayerNorm").layer_norm(_ALBERT_EPSILON)
        self.widen = (bert / "encoder.embedding_hidden_mapping_in").linear()

    def forward(self, input_ids: Tensor, length: Tensor | None = None) -> Tensor:
        places = torch.arange(input_ids.shape[1], device=input_ids.device)
        hidden: Tensor = self.widen(
            self.norm(self.words(input_ids) + self.kind + self.places(places))
        )
        return hidden


class AlbertLayer(nn.Module):
    """ALBERT has one layer, which it applies again and again."""

    def __init__(self, bert: Tensors) -> None:
        super().__init__()
        tensors = bert / "encoder.albert_layer_groups.0.albert_layers.0"
        attention = tensors / "attention"
        self.head_width = len(attention["query.bias"]) // _HEADS
        scale = self.head_width**-0.5
        self.query = linear(attention["query.weight"] * scale, attention["query.bias"] * scale)
        self.key, self.value = (attention / "key").linear(), (attention / "value").linear()
        self.merge = (attention / "dense").linear()
        self.attention_norm = (attention / "LayerNorm").layer_norm(_ALBERT_EPSILON)
        self.widen, self.narrow = (tensors / "ffn").linear(), (tensors / "ffn_output").linear()
        self.norm = (tensors / "full_layer_layer_norm").layer_norm(_ALBERT_EPSILON)

    def forward(self, x: Tensor, length: Tensor | None = None) -> Tensor:
        query, key, value = (
            layer(x).view(1, -1, _HEADS, self.head_width).transpose(1, 2)
            for layer in (self.query, self.key, self.value)
        )
        scores = query @ key.transpose(2, 3)
        if (mask := mask_for(x.shape[1], length)) is not None:
            scores = scores + (mask - 1) * _UNSEEN
        attended = (scores.softmax(-1) @ value).transpose(1, 2).flatten(2)
        x = self.attention_norm(x + self.merge(attended))
        change = self.narrow(functional.gelu(self.widen(x), approximate="tanh"))
        hidden: Tensor = self.norm(x + change)
        return hidden


class DurationFeatures(nn.Module):
    def __init__(self, bert_encoder: Tensors) -> None:
        super().__init__()
        self.narrow = bert_encoder.linear()

    def forward(self, hidden: Tensor, style: Tensor, length: Tensor | None = None) -> Tensor:
        return _with_manner(self.narrow(hidden), manner_of(style))


class DurationNorm(nn.Module):
    def __init__(self, tensors: Tensors) -> None:
        super().__init__()
        self.scale, self.shift = map(affine, scale_and_shift(tensors))

    def forward(self, x: Tensor, style: Tensor, length: Tensor | None = None) -> Tensor:
        manner = manner_of(style)
        normed = functional.layer_norm(x, (CONFIG["hidden_dim"],))
        return _with_manner(normed * self.scale(manner) + self.shift(manner), manner)


class Durations(nn.Module):
    def __init__(self, tensors: Tensors) -> None:
        super().__init__()
        self.project = tensors.linear()

    def forward(self, x: Tensor, speed: Tensor, length: Tensor | None = None) -> Tensor:
        frames: Tensor = self.project(x).sigmoid().sum(-1) / speed
        return frames.round().clamp(min=1).long()


class PhonemeConvolutions(nn.Module):
    def __init__(self, tensors: Tensors) -> None:
        super().__init__()
        layers = [tensors / "cnn" / index for index in range(CONFIG["n_layer"])]
        self.embedding = (tensors / "embedding").embedding()
        self.convolutions = nn.ModuleList((layer / 0).convolution() for layer in layers)
        self.norms = nn.ModuleList(
            (layer / 1).layer_norm(1e-5, ("gamma", "beta")) for layer in layers
        )

    def forward(self, input_ids: Tensor, length: Tensor | None = None) -> Tensor:
        x: Tensor = self.embedding(input_ids)
        mask = mask_for(x.shape[1], length)
        for convolve, norm in zip(self.convolutions, self.norms, strict=True):
            x = functional.leaky_relu(norm(as_sequence(convolve(masked(as_plane(x), mask)))), 0.2)
        return x


def _with_manner(x: Tensor, manner: Tensor) -> Tensor:
    return torch.cat([x, manner.expand(1, x.shape[1], -1)], dim=2)
