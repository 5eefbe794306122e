"""Adds to an output's outline what takes its text, which a record may not hold."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

import msgspec
from msgspec.structs import replace

from bench._api.output import Output
from bench._record.events import Outline
from bench._worker.outline import Frames

_OPENING = 6
"""In characters, which any voice says within a second."""
_FEWEST_OTHER_WORDS, _LIKE_SPELLING = 2, 0.55
_WORD = re.compile(r"[a-z]{3,}|[^\W\d_a-z]{2,4}")
"""Text without spaces comes apart into pieces of a word's length."""


def outline_of(output: Output) -> list[float] | None:
    return frames.outline() if (frames := Frames.of(output)) else None


class Outlines:
    def __init__(self) -> None:
        self._first: dict[tuple[str, int, float], tuple[str, str]] = {}

    def of(
        self, label: str, sentence: str, text: str, numbers: Sequence[float] | None
    ) -> Outline | None:
        if numbers is None:
            return None
        outline = msgspec.convert(numbers, Outline, strict=False)
        key = (label, outline.checksum, outline.speech_s)
        first, its_text = self._first.setdefault(key, (sentence, text))
        is_other = first != sentence and _sound_unlike(text.casefold(), its_text.casefold())
        is_repetitive = text[:_OPENING].casefold() in text[1:].casefold()
        return replace(
            outline,
            replays=0 if is_repetitive else outline.replays,
            same_as=first if is_other else None,
        )


def _sound_unlike(text: str, other: str) -> bool:
    """Texts such as "Dr. Lee" and "Doctor Lee", or "eight" and "ate", may sound the same."""
    own, theirs = set(_WORD.findall(text)), set(_WORD.findall(other))
    if min(len(own - theirs), len(theirs - own)) >= _FEWEST_OTHER_WORDS:
        return True
    if " " not in text + other or re.search(r"[^a-z .,!?'’]", text + other):
        return False
    return SequenceMatcher(None, text, other).ratio() < _LIKE_SPELLING
