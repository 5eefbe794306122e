"""Parler-TTS mini v1 at its real size or a small one, with seeded weights."""

from pathlib import Path
from typing import Any

import torch
from parler_tts import (
    DACConfig,
    ParlerTTSConfig,
    ParlerTTSDecoderConfig,
    ParlerTTSForConditionalGeneration,
)
from safetensors.torch import save_model
from transformers import T5Config

from bench_parler.limits import CODEBOOKS, VOCABULARY

# Layers, width, heads, and the feed-forward widths of the decoder and of Flan-T5 large.
_SIZES = {"real": (24, 1024, 16, 4096, 2816), "small": (2, 64, 4, 128, 128)}
_CODES = 1024


def config(size: str) -> Any:
    layers, width, heads, decoder_width, encoder_width = _SIZES[size]
    encoder = T5Config(
        vocab_size=VOCABULARY,
        num_layers=layers,
        d_model=width,
        d_kv=width // heads,
        num_heads=heads,
        d_ff=encoder_width,
        feed_forward_proj="gated-gelu",
    )
    decoder = ParlerTTSDecoderConfig(
        vocab_size=_CODES + 64,
        max_position_embeddings=4096,
        num_hidden_layers=layers,
        hidden_size=width,
        num_attention_heads=heads,
        ffn_dim=decoder_width,
        num_codebooks=CODEBOOKS,
        pad_token_id=_CODES,
        eos_token_id=_CODES,
        bos_token_id=_CODES + 1,
    )
    return ParlerTTSConfig.from_sub_models_config(
        encoder, DACConfig(), decoder, vocab_size=VOCABULARY
    )


def write_weights(size: str, target: Path) -> None:
    torch.manual_seed(0)
    model = ParlerTTSForConditionalGeneration(config(size))
    save_model(model, str(target), metadata={"format": "pt"})
