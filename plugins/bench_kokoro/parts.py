"""Splits phonemes that are too many for one pass, where a speaker would pause."""

import re

from bench_kokoro.config import MAX_PHONEMES

# From the best place to the worst: after a sentence, a clause, a phrase, a word.
_PAUSES = tuple(re.compile(rf'{signs}[")”]* ') for signs in ("[.!?…]", "[:;—]", ",", ""))
_SHORTEST_PART = MAX_PHONEMES // 10


def split_phonemes(phonemes: str) -> list[str]:
    """Nothing is lost but the spaces between parts. Only an endless word is split inside."""
    parts = []
    while len(phonemes) > MAX_PHONEMES:
        end = _last_pause(phonemes[: MAX_PHONEMES + 1])
        parts.append(phonemes[:end].rstrip())
        phonemes = phonemes[end:].lstrip()
    return [part for part in (*parts, phonemes) if part]


def _last_pause(window: str) -> int:
    for pause in _PAUSES:
        if ends := [match.end() for match in pause.finditer(window, _SHORTEST_PART)]:
            return ends[-1]
    return MAX_PHONEMES
