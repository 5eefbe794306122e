"""Reads a user's text file, however it was saved."""

import codecs
from pathlib import Path

from bench._api.errors import InputError

MAX_BYTES = 64 << 20

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # Before UTF-16's mark, with which it begins.
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


def read_text(path: Path) -> str:
    """Return the file's text, with every line ending as a line feed."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error
    if len(data) > MAX_BYTES:
        raise InputError(f"{path.name} is over {MAX_BYTES >> 20} MiB.", "Give a part of it.")
    text = _decode(data)
    if text is None or "\0" in text:
        raise InputError(f"{path.name} is not a text file.", "Save it as plain UTF-8 text.")
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "")


def _decode(data: bytes) -> str | None:
    marked = [encoding for mark, encoding in _MARKS if data.startswith(mark)]
    for encoding in marked[:1] or _unmarked_candidates(data[:1000]):
        try:
            return data.decode(encoding)
        except UnicodeDecodeError:
            continue
    return None


def _unmarked_candidates(start: bytes) -> list[str]:
    # In UTF-16, every other byte of Latin text is zero.
    if start[1::2].count(0) > len(start) / 4:
        return ["utf-16-le"]
    if start[::2].count(0) > len(start) / 4:
        return ["utf-16-be"]
    return ["utf-8", "cp1252"]
