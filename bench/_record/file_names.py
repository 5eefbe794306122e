"""The names of files that go with a record. Whatever a label holds, they stay in their folder."""

import re
import secrets
import time
from pathlib import Path

from bench._record.header import Header


def new_result_path(kind: str, suffix: str) -> Path:
    stamp = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
    return Path("results", f"{kind}-{stamp}{suffix}")


def default_audio_folder(record: Path) -> Path:
    return record.with_name(f"{record.stem}-audio")


def file_label(header: Header, label: str) -> str:
    """The number keeps labels apart that differ only in punctuation or case."""
    number = [variant.label for variant in header.variants].index(label) + 1
    return _plain(f"{number}-{label}")


def audio_name(header: Header, sentence: str, label: str | None) -> str:
    """Name a variant's rendering of a sentence, or with no label the reference's."""
    return f"{_plain(sentence)}-{'reference' if label is None else file_label(header, label)}.wav"


def _plain(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9-]+", "_", text).strip("_")[:60]
