"""Voices: a style vector for each phoneme count."""

import json
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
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
    """`chosen` is a name, a file or a blend of them. After `PACK:`, names are the pack's."""
    if chosen is None:
        return built_in()
    if (path := Path(chosen)).is_file():
        return _from_file(path)
    pack, _, names = chosen.rpartition(":")

    def one(name: str) -> Voice:
        if Path(pack).is_file():
            return _from_file(Path(pack), name)
        return _from_file(Path(name) if Path(name).is_file() else _download(name, say))

    terms = list(_terms(names if Path(pack).is_file() else chosen))
    return (
        _blend([(weight, one(name)) for weight, name in terms]) if terms[1:] else one(terms[0][1])
    )


def _terms(blend: str) -> Iterator[tuple[float, str]]:
    """Read `af_bella(2)+af_sky-am_adam(0.5)`, as Kokoro-FastAPI does."""
    parts = ["+", *re.split(r"(\+|-(?=[a-z]{2}_[^/\\]*$))", blend)]
    for sign, term in zip(parts[::2], parts[1::2], strict=True):
        weighted = re.fullmatch(r"(.*)\((\d*\.?\d+)\)", term.strip())
        name, weight = weighted.groups() if weighted else (term, "1")
        yield float(sign + weight), name.strip()


def _blend(terms: Sequence[tuple[float, Voice]]) -> Voice:
    total, rows = sum(abs(weight) for weight, _ in terms), {len(v.styles) for _, v in terms}
    if not total or len(rows) > 1:
        raise InputError(
            "Those voices cannot be blended.", "Give voices of one size, and a weight above zero."
        )
    styles = np.sum([weight / total * voice.styles for weight, voice in terms], axis=0)
    name = " + ".join(f"{weight / total:.3g} of {voice.name}" for weight, voice in terms)
    return Voice(name, _checked(styles, "The blend"))


def _from_file(path: Path, member: str | None = None) -> Voice:
    return Voice(f"{member or path.stem} ({file_sha256(path)[:12]})", _read(path, member))


def _download(name: str, say: Callable[[str], None]) -> Path:
    if not re.fullmatch(r"[a-z]{2}_[a-z0-9]+", name):
        raise InputError(f"There is no voice file {name}.", _REMEDY)
    try:
        return HubFile(OFFICIAL, f"voices/{name}.pt").fetch(say).path
    except Unavailable as error:
        raise InputError(
            error.cause, "Check the name, give --voice a file, or leave the flag out."
        ) from error


def _read(path: Path, member: str | None) -> NDArray[np.float32]:
    is_pack = member is not None or (zipfile.is_zipfile(path) and _members(path))
    if not is_pack and path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path.name} is over 16 MiB, too large for a voice.", _REMEDY)
    try:
        if is_pack:
            values = _from_pack(path, member)
        elif path.suffix == ".bin":
            values = np.frombuffer(path.read_bytes(), dtype="<f4")
        else:
            import torch

            values = torch.load(path, map_location="cpu", weights_only=True).float().numpy()
        styles = values.reshape(-1, STYLE_WIDTH).astype(np.float32)
    except InputError:
        raise
    except Exception as error:  # Unpickling a damaged file can raise nearly anything.
        raise InputError(f"{path.name} is not a Kokoro voice.", _REMEDY) from error
    return _checked(styles, path.name)


def _members(pack: Path) -> list[str]:
    with zipfile.ZipFile(pack) as archive:
        arrays = (each for each in archive.infolist() if each.filename.endswith(".npy"))
        return sorted(
            each.filename.removesuffix(".npy") for each in arrays if each.file_size <= _MAX_BYTES
        )


def _from_pack(pack: Path, member: str | None) -> NDArray[np.float32]:
    if member not in (names := _members(pack)):
        lacks = f"has no voice `{member}`" if member else "is a pack of voices"
        raise InputError(
            f"{pack.name} {lacks}.",
            f"Write --voice {pack.name}:NAME, with one of {', '.join(names)}.",
        )
    with np.load(pack, allow_pickle=False) as arrays:
        return np.asarray(arrays[member])


def _checked(styles: NDArray[np.float32], source: str) -> NDArray[np.float32]:
    # Real styles stay within a few units of zero, and a zero vector gives loud garbage.
    if not (styles.size and (np.abs(styles) < 100).all() and styles.any(axis=1).all()):
        raise InputError(f"{source} holds empty, zero or absurd style vectors.", _REMEDY)
    return styles
