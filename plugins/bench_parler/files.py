"""Finds the weights, the configuration and the tokenizer: on the hub, in a folder or made up."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench import CachedFile, HubFile, InputError, ModelContext, Unavailable, file_sha256
from bench_parler.limits import CODEBOOKS

_REPOSITORY = "parler-tts/parler-tts-mini-v1"
_NAMES = ("config.json", "tokenizer.json", "model.safetensors")
REMEDY = f"Give --weights a folder with {', '.join(_NAMES)}, or `random`."


@dataclass(frozen=True)
class Files:
    source: str
    weights: CachedFile
    config: Path
    tokenizer: Any = None
    """Random weights have none."""


def locate(context: ModelContext) -> Files:
    chosen = context.options["weights"]
    if chosen == "random":
        return _random(context)
    if chosen is None:
        try:
            config, tokenizer, weights = (
                HubFile(_REPOSITORY, n).fetch(context.say) for n in _NAMES
            )
        except Unavailable as refusal:
            raise Unavailable(refusal.cause, REMEDY) from refusal
        return Files(_REPOSITORY, weights, config.path, _tokenizer(tokenizer.path))

    folder = Path(chosen)
    for name in _NAMES:
        if not (folder / name).is_file():
            raise InputError(f"{chosen} holds no {name}.", REMEDY)
    config_path, tokenizer_path, path = (folder / name for name in _NAMES)
    read_config(config_path)
    _check_header(path)
    weights = CachedFile(path, file_sha256(path))
    return Files("a local folder", weights, config_path, _tokenizer(tokenizer_path))


def read_config(path: Path) -> dict[str, Any]:
    try:
        config = dict(json.loads(path.read_bytes()))
        layout = config["model_type"], config["decoder"]["num_codebooks"]
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise InputError(f"{path.name} is damaged, or not Parler-TTS's.", REMEDY) from error
    if layout != ("parler_tts", CODEBOOKS) or config.get("prompt_cross_attention"):
        raise InputError(f"{path.name} describes another design than that of v1.", REMEDY)
    return config


def _check_header(path: Path) -> None:
    from safetensors import SafetensorError, safe_open

    try:
        safe_open(path, "numpy")
    except SafetensorError as error:
        raise InputError(f"{path.name} is damaged or cut short.", REMEDY) from error


def _tokenizer(path: Path) -> Any:
    from tokenizers import Tokenizer

    try:
        tokenizer = Tokenizer.from_str(path.read_text(encoding="utf-8-sig"))
    except Exception as error:  # The library raises no more particular type.
        raise InputError(f"{path.name} is damaged.", REMEDY) from error
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def _random(context: ModelContext) -> Files:
    size = context.options["size"]

    def write_config(target: Path) -> None:
        from bench_parler import untrained  # Slow to import.

        untrained.config(size).to_json_file(target)

    def write_weights(target: Path) -> None:
        from bench_parler import untrained

        context.say("Generating random weights, once")
        untrained.write_weights(size, target)

    config = context.cache.obtain("parler/config.json", size, write_config)
    weights = context.cache.obtain("parler/random.safetensors", config.sha256, write_weights)
    return Files("random", weights, config.path)
