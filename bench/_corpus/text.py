"""Reads a user's text, however it was saved."""

import codecs
import re
import sys
from pathlib import Path

from bench._api.errors import InputError

MAX_BYTES = 64 << 20
STDIN = "-"

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # Before UTF-16's mark, with which it begins.
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_NOT_UTF8 = re.compile("[\udc80-\udcff]+")


def read_text(path: Path) -> str:
    """Return the file's text, with every line ending as a line feed."""
    try:
        with path.open("rb") as file:
            return _as_text(file.read(MAX_BYTES + 1), path.name)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error


def read_standard_input() -> str:
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError("Nothing is piped to standard input.", "Pipe in text, or name a file.")
    return _as_text(sys.stdin.buffer.read(MAX_BYTES + 1), "standard input")


def _as_text(data: bytes, name: str) -> str:
    if len(data) > MAX_BYTES:
        raise InputError(f"{name} is over {MAX_BYTES >> 20} MiB.", "Give a part of it.")
    try:
        text = _decode(data)
    except UnicodeError:
        text = None
    if text is None or "\0" in text:
        raise InputError(f"{name} is not a text file.", "Save it as CSV or as plain UTF-8 text.")
    # Ctrl-Z is how DOS ended a file.
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "").rstrip("\x1a")


def _decode(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding)
    # In UTF-16, every other byte of Latin text is zero.
    start = data[:1000]
    if start[1::2].count(0) > len(start) / 4:
        return data.decode("utf-16-le")
    if start[::2].count(0) > len(start) / 4:
        return data.decode("utf-16-be")
    # Byte by byte, since a file that two programs wrote to has lines of both kinds.
    return _NOT_UTF8.sub(_as_windows_1252, data.decode(errors="surrogateescape"))


def _as_windows_1252(match: re.Match[str]) -> str:
    return match[0].encode(errors="surrogateescape").decode("cp1252")
