"""How a reply's text arrives: in pieces as a tokeniser cuts them, unevenly, and with pauses."""

import bisect
import itertools
import random
import re
from dataclasses import dataclass
from functools import lru_cache

from sentence_stream import SentenceBoundaryDetector, stream_to_sentences

from bench._fidelity.clip import spoken_length

Timed = list[tuple[float, str]]
"""Texts, each after the milliseconds at which it is due."""

_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"[^\W\d{_IDEOGRAPHS}]"
# A short word is one token with the space before it. A long word and a long number are several.
_TOKEN = re.compile(rf"\s*(?:{_LETTER}{{1,7}}(?!{_LETTER})|{_LETTER}{{4}}|\d{{1,3}}|\S)")
_CHARACTERS_IN_A_WORD = 6
_EVENNESS = 2
"""The shape of the gamma distribution of the gaps. At 1 they would be as uneven as chance."""
_PAUSE_CHANCE, _PAUSE_MS = 0.2, (1000, 2500)


@dataclass(frozen=True)
class Script:
    pieces: Timed
    sentences: Timed
    """When a splitter lets each go, which is once the next has begun."""
    finished_ms: list[float]
    """When the last piece of each sentence comes, or the pause after it ends: until then,
    a backend cannot tell a full stop from the one in 4.50."""


@lru_cache(maxsize=1 << 14)
def sentences_of(text: str) -> tuple[str, ...]:
    return tuple(stream_to_sentences(text)) or (text,)


def script_for(text: str, words_a_second: float, seed: int) -> Script:
    """Every variant gets the same one."""
    chance, tokens = random.Random(f"{seed} {text}"), _TOKEN.findall(text)
    has_spaces = spoken_length(text) < 2 * _CHARACTERS_IN_A_WORD * len(text.split())
    words = len(text.split()) if has_spaces else spoken_length(text) / _CHARACTERS_IN_A_WORD
    gaps = [0, *(chance.gammavariate(_EVENNESS, 1) for _ in tokens[1:])]
    scale = 1000 * words / words_a_second / (sum(gaps) or 1)
    gaps = [gap * scale for gap in gaps]

    splitter, last = SentenceBoundaryDetector(), len(tokens) - 1
    let_go = [(place, s) for place, token in enumerate(tokens) for s in splitter.add_chunk(token)]
    let_go += [(last, rest)] if (rest := splitter.finish()) else []
    ends = _last_tokens(tokens, [sentence for _, sentence in let_go])
    for place, end in enumerate(ends[:-1]):
        if end < last and chance.random() < _PAUSE_CHANCE:  # As for a tool call.
            gaps[end + 1] += chance.uniform(*_PAUSE_MS)
            ends[place] += 1
    due = list(itertools.accumulate(gaps))
    sentences = [(due[place], sentence) for place, sentence in let_go]
    return Script(list(zip(due, tokens, strict=True)), sentences, [due[end] for end in ends])


def _last_tokens(tokens: list[str], sentences: list[str]) -> list[int]:
    def running_counts(texts: list[str]) -> list[int]:  # The splitter drops spaces and asterisks.
        return list(itertools.accumulate(len(re.sub(r"[\s*]", "", text)) for text in texts))

    counts = running_counts(tokens)
    return [min(bisect.bisect_left(counts, n), len(tokens) - 1) for n in running_counts(sentences)]
