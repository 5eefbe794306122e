"""Turns a user's file into text, however it was saved."""

import codecs
import sys
from pathlib import Path

from bench._api.errors import InputError

MAX_BYTES = 64 << 20
STDIN = "-"

_RESAVE = "Save it as UTF-8 text, or name a sentence file's encoding with --encoding."


def read_text(path: Path) -> str:
    """Return the file's text, with every line ending as a line feed."""
    return decode(read_bytes(path), path.name)[0]


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error


def read_standard_input() -> bytes:
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError("Nothing is piped to standard input.", "Pipe in text, or name a file.")
    return sys.stdin.buffer.read(MAX_BYTES + 1)


def decode(data: bytes, name: str, encoding: str | None = None) -> tuple[str, str]:
    """Return the text, and the name of its encoding unless that is UTF-8."""
    if len(data) > MAX_BYTES:
        raise InputError(f"{name} is over {MAX_BYTES >> 20} MiB.", "Give a part of it.")
    encoding = _detect(data) if encoding is None else encoding
    try:
        text = "" if encoding is None else data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name} is not valid {encoding}, at line {line}.", _RESAVE) from None
    except (LookupError, ValueError):
        remedy = "Give --encoding a name such as utf-8, cp1251, gbk or shift_jis."
        raise InputError(f"There is no text encoding called `{encoding}`.", remedy) from None
    if encoding is None or "\0" in text:
        raise InputError(f"{name} is not a text file.", _RESAVE)
    is_utf8 = not text or codecs.lookup(encoding).name in ("ascii", "utf-8", "utf-8-sig")
    # Ctrl-Z is how DOS ended a file.
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "").rstrip("\x1a")
    return text, "" if is_utf8 else encoding


def _detect(data: bytes) -> str | None:
    import chardet

    return chardet.detect(
        # chardet takes a file with many colour codes, or a short one with Ctrl-Z, for binary.
        data.replace(b"\x1b[", b"  ").replace(b"\x1a", b" "),
        max_bytes=max(len(data), 1),
        # With DOS and Mac code pages among the candidates, short Windows text is taken for them.
        encoding_era=chardet.EncodingEra.MODERN_WEB,
    )["encoding"]
