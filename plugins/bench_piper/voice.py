"""Finds a voice: its graph, and the JSON beside it that says how to feed it."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from bench import CachedFile, HubFile, InputError, file_sha256

_REPOSITORY = "rhasspy/piper-voices"
_NAME = re.compile(r"(?P<locale>(?P<language>[a-z]{2,3})_[A-Z]{2})-(?P<who>\w+)-(?P<quality>\w+)")
_MOST_CONFIG_BYTES = 16 << 20
_REMEDY = "Give --voice a name such as en_US-ljspeech-medium, or an .onnx beside its .onnx.json."
START, PAD, END = "^_$"


class _Audio(Struct):
    sample_rate: Annotated[int, Meta(gt=0)]


class _Espeak(Struct):
    voice: str


class _Inference(Struct):
    length_scale: Annotated[float, Meta(gt=0, le=10)] = 1.0


class Config(Struct):
    audio: _Audio
    espeak: _Espeak
    phoneme_id_map: dict[str, list[int]]
    inference: _Inference = msgspec.field(default_factory=_Inference)
    num_speakers: int = 1
    default_speaker_id: int = 0
    phoneme_type: str = "espeak"
    vowel_clusters: object = None

    def __post_init__(self) -> None:
        if self.phoneme_type != "espeak":
            raise ValueError(f"its phonemes are `{self.phoneme_type}`, and only espeak's are known")
        if self.vowel_clusters:
            raise ValueError("it merges vowels into clusters, which is not supported")
        if not {START, PAD, END} <= self.phoneme_id_map.keys():
            raise ValueError("its phonemes lack the marks for start, padding and end")


@dataclass(frozen=True)
class Voice:
    source: str
    graph: CachedFile
    config: Config


def locate(chosen: str, say: Callable[[str], None]) -> Voice:
    if (path := Path(chosen)).is_file():
        config = _read_config(path.with_name(f"{path.name}.json"))
        return Voice(path.name, CachedFile(path, file_sha256(path)), config)
    if not (name := _NAME.fullmatch(chosen)):
        raise InputError(f"`{chosen}` is neither a file nor the name of a Piper voice.", _REMEDY)
    file = "{language}/{locale}/{who}/{quality}/".format_map(name) + f"{chosen}.onnx"
    config = _read_config(HubFile(_REPOSITORY, f"{file}.json").fetch(say).path)
    return Voice(f"{_REPOSITORY}/{chosen}", HubFile(_REPOSITORY, file).fetch(say), config)


def _read_config(path: Path) -> Config:
    try:
        if path.stat().st_size > _MOST_CONFIG_BYTES:
            raise ValueError(f"it is over the limit of {_MOST_CONFIG_BYTES >> 20} MiB")
        return msgspec.convert(json.loads(path.read_bytes()), Config)  # `json` knows encodings.
    except (OSError, ValueError, RecursionError, msgspec.ValidationError) as error:
        why = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot use {path.name}: {why}.", _REMEDY) from error
