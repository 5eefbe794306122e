"""The names of the files that `--save-audio` writes."""

import re
from pathlib import Path

from bench._record.header import Header


def default_audio_folder(record: Path) -> Path:
    return record.with_name(f"{record.stem}-audio")


def audio_name(header: Header, sentence: str, label: str | None) -> str:
    """Name a variant's rendering of a sentence, or with no label the reference's."""
    speaker = "reference"
    if label is not None:
        number = [variant.label for variant in header.variants].index(label) + 1
        speaker = f"{number}-{label}"
    return re.sub(r"[^A-Za-z0-9-]+", "_", f"{sentence}-{speaker}")[:80] + ".wav"
