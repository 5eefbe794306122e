"""Fills the model-written patterns of patterns.txt, to make English sentences without end."""

import bisect
import itertools
import math
import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

from bench import Sentence

_Pattern = list[list[str]]
"""For each of its parts, the phrases that may stand there."""

_BANDS = (*range(15, 60, 5), *range(60, 160, 10), *range(160, 401, 30))
"""Lengths are matched by band. Each band ends at one of these, as `short` and `medium` do."""
_MOST_TRIES = 500
_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2


def generate(written: Callable[[], Sequence[Sentence]], seed: int) -> Iterator[Sentence]:
    """Yield distinct sentences, of which any few in a row have the written mix of lengths."""
    bands = sorted(_band(sentence.text) for sentence in written())
    chance = random.Random(f"patterns {seed}").random
    made: set[str] = set()
    waiting: dict[int, list[str]] = defaultdict(list)  # What missed one band serves another.
    for place in itertools.count(chance(), _GOLDEN_RATIO):
        band, tries = bands[int(place % 1 * len(bands))], 0
        while not waiting[band]:
            patterns = _patterns_near(band)
            if (text := _filled(patterns[int(chance() * len(patterns))], chance)) not in made:
                made.add(text)
                waiting[_band(text)].append(text)
            if (tries := tries + 1) % _MOST_TRIES == 0:  # The very shortest can be used up.
                band += 1
        yield Sentence(waiting[band].pop())


def _band(text: str) -> int:
    return bisect.bisect_left(_BANDS, len(text))


def _filled(pattern: _Pattern, chance: Callable[[], float]) -> str:
    """No phrase is used twice, as in "eggs and eggs"."""
    parts: list[str] = []
    for phrases in pattern:
        phrase = phrases[0]
        if (count := len(phrases)) > 1:
            while (phrase := phrases[int(chance() * count)]) and phrase in parts:
                pass
        parts.append(phrase)
    text = "".join(parts)
    return text[0].upper() + text[1:]


@cache
def _patterns_near(band: int) -> list[_Pattern]:
    length = (_BANDS[band - 1] + 1 + _BANDS[band]) / 2
    ranked = sorted(_patterns(), key=lambda each: abs(each[0] - length))
    near = sum(abs(mean - length) < 5 + length / 15 for mean, _ in ranked)
    return [pattern for _, pattern in ranked[: max(2, near)]]


@cache
def _patterns() -> list[tuple[float, _Pattern]]:
    """Return each pattern after the mean length of its sentences."""
    text = Path(__file__).with_name("patterns.txt").read_text(encoding="utf-8")
    _, *sections, _, sentences = re.split(r"^\[(\w+)\]$", text, flags=re.MULTILINE)
    lists: dict[str, list[str]] = {}

    def parsed(line: str) -> _Pattern:
        parts = enumerate(re.split("[{}]", line))
        return [
            (part.split("/") if "/" in part else lists[part]) if place % 2 else [part]
            for place, part in parts
            if part
        ]

    for name, body in zip(sections[::2], sections[1::2], strict=True):
        entries = map(parsed, re.split(r"[|\n]", body.strip()))
        lists[name] = ["".join(parts) for each in entries for parts in itertools.product(*each)]
    return [
        (sum(sum(map(len, phrases)) / len(phrases) for phrases in pattern), pattern)
        for pattern in map(parsed, sentences.strip().splitlines())
    ]
