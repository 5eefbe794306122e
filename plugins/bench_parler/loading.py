"""Loads the package's model as its users do, but refuses a checkpoint that does not fill it."""

from pathlib import Path
from typing import Any

from parler_tts import ParlerTTSConfig, ParlerTTSForConditionalGeneration
from transformers import GenerationConfig

from bench import InputError
from bench_parler.files import REMEDY, read_config


def load(weights: Path, config_file: Path, attention: str) -> Any:
    config = ParlerTTSConfig(**read_config(config_file))
    attentions = {"decoder": attention, "text_encoder": "eager", "audio_encoder": "eager"}
    # Given the file itself, transformers cannot turn to a pickle that lies beside it.
    model, report = ParlerTTSForConditionalGeneration.from_pretrained(
        str(weights), config=config, attn_implementation=attentions, output_loading_info=True
    )
    for problem in ("missing", "unexpected"):
        if names := report[f"{problem}_keys"]:
            cause = f"{weights.name} has {problem} tensors ({len(names)}), such as {min(names)}."
            raise InputError(cause, REMEDY)
    decoder = config.decoder
    model.generation_config = GenerationConfig(
        bos_token_id=decoder.bos_token_id,
        decoder_start_token_id=decoder.bos_token_id,
        pad_token_id=decoder.pad_token_id,
        eos_token_id=decoder.eos_token_id,
    )
    return model.eval().requires_grad_(False)
