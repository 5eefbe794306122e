"""Kokoro-82M's fixed dimensions."""

import json
from pathlib import Path
from typing import Any

SAMPLE_RATE = 24_000
SAMPLES_PER_FRAME = 600
PITCHES_PER_FRAME = 2
SAMPLES_PER_PITCH = SAMPLES_PER_FRAME // PITCHES_PER_FRAME
HARMONICS = 9
MAX_PHONEMES = 510
STYLE_WIDTH = 256

CONFIG: dict[str, Any] = json.loads(Path(__file__).with_name("config.json").read_bytes())
VOCABULARY: dict[str, int] = CONFIG["vocab"]


def token_ids(phonemes: str) -> list[int]:
    """Return the ids that the model reads: the phonemes between two boundary tokens."""
    return [0, *(VOCABULARY[symbol] for symbol in phonemes), 0]
