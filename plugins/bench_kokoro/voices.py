"""Voices: a style vector for each phoneme count."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench import HubFile, InputError, Unavailable, file_sha256
from bench_kokoro.config import STYLE_WIDTH
from bench_kokoro.hub import OFFICIAL

_BUILT_IN = Path(__file__).with_name("voice.json")
_MAX_BYTES = 16 << 20
_REMEDY = "Give --voice a name such as af_heart, or a .pt or .bin file of 510 x 256 numbers."


@dataclass(frozen=True)
class Voice:
    name: str
    styles: NDArray[np.float32]

    def style(self, phoneme_count: int) -> list[float]:
        row = self.styles[min(phoneme_count, len(self.styles)) - 1]
        return [float(value) for value in row]


def built_in() -> Voice:
    style = json.loads(_BUILT_IN.read_bytes())["style"]
    return Voice("built-in", np.array([style], dtype=np.float32))


def load(chosen: str | None, say: Callable[[str], None]) -> Voice:
    if chosen is None:
        return built_in()
    path = Path(chosen)
    if not path.is_file():
        path = _download(chosen, say)
    return Voice(f"{path.stem} ({file_sha256(path)[:12]})", _read(path))


def _download(name: str, say: Callable[[str], None]) -> Path:
    if not re.fullmatch(r"[a-z]{2}_[a-z0-9]+", name):
        raise InputError(f"There is no voice file {name}.", _REMEDY)
    try:
        return HubFile(OFFICIAL, f"voices/{name}.pt").fetch(say).path
    except Unavailable as error:
        raise InputError(
            error.cause, "Check the name, give --voice a file, or leave the flag out."
        ) from error


def _read(path: Path) -> NDArray[np.float32]:
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path.name} is over 16 MiB, too large for a voice.", _REMEDY)
    try:
        if path.suffix == ".bin":
            values = np.frombuffer(path.read_bytes(), dtype="<f4")
        else:
            import torch

            values = torch.load(path, map_location="cpu", weights_only=True).float().numpy()
        styles = values.reshape(-1, STYLE_WIDTH)
    except Exception as error:  # Unpickling a damaged file can raise nearly anything.
        raise InputError(f"{path.name} is not a Kokoro voice.", _REMEDY) from error
    # Real styles stay within a few units of zero, and a zero vector gives loud garbage.
    if not (styles.size and (np.abs(styles) < 100).all() and styles.any(axis=1).all()):
        raise InputError(f"{path.name} holds empty, zero or absurd style vectors.", _REMEDY)
    return styles
