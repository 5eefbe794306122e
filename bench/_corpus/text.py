"""Turns a user's file into text, however it was saved."""

import codecs
import gzip
import io
import sys
import zlib
from contextlib import nullcontext
from pathlib import Path

from bench._api.errors import InputError
from bench._encoding import detect

MAX_BYTES = 64 << 20
STDIN = "-"

_RESAVE = "Save it as UTF-8 text, or name a sentence file's encoding with --encoding."
_BY_MEDIA_TYPE = {
    "spreadsheet": ("a spreadsheet", "Save the sheet as CSV."),
    "document": ("a word processor's file or a presentation", "Save it as plain text."),
    "pdf": ("a PDF", "Copy its text into a plain text file."),
    "zip": ("an archive", "Unpack it. Only gzip is unpacked for you."),
}


def read_text(path: Path | None, encoding: str | None = None) -> tuple[str, str]:
    """Read a file, or standard input for None. Return what `decode` does."""
    if path is None and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError("Nothing is piped to standard input.", "Pipe in text, or name a file.")
    try:
        with path.open("rb") if path else nullcontext(sys.stdin.buffer) as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error
    return decode(data, path.name if path else "standard input", encoding)


def decode(data: bytes, name: str, encoding: str | None = None) -> tuple[str, str]:
    """Return the text, with line feeds for line endings, and its encoding unless that is UTF-8."""
    if data.startswith(b"\x1f\x8b") and len(data) <= MAX_BYTES:
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error):
            raise InputError(f"{name} is a damaged gzip file.", "Fetch it again.") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{name} is over {MAX_BYTES >> 20} MiB.", "Give a part of it.")
    if data.startswith(b"\xd0\xcf\x11\xe0"):  # chardet has no name for .xls and .doc.
        raise InputError(f"{name} is an Excel or Word file.", "Save it as CSV or plain text.")
    encoding, media_type = detect(data) if encoding is None else (encoding, "")
    try:
        text = "" if encoding is None else data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name} is not valid {encoding}, at line {line}.", _RESAVE) from None
    except (LookupError, ValueError):
        remedy = "Give --encoding a name such as utf-8, cp1251, gbk or shift_jis."
        raise InputError(f"There is no text encoding called `{encoding}`.", remedy) from None
    if encoding is None or "\0" in text:
        known = (words for part, words in _BY_MEDIA_TYPE.items() if part in media_type)
        what, remedy = next(known, ("not a text file", _RESAVE))
        raise InputError(f"{name} is {what}.", remedy)
    is_utf8 = not text or codecs.lookup(encoding).name in ("ascii", "utf-8", "utf-8-sig")
    # Ctrl-Z is how DOS ended a file.
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "").rstrip("\x1a")
    return text, "" if is_utf8 else encoding
