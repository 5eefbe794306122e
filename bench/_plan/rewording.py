"""Makes text that no cache can hold: a sentence's outline, filled with other words of the run."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable

# Chinese and Japanese have no spaces, so there each character counts as a word.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\s.,!?;:\u3000-\u30ff\u3400-\u9fff，！？]+")
_FEWEST_CHOICES = 6


class Rewording:
    def __init__(self, texts: Iterable[str]) -> None:
        words = sorted({word.lower() for text in texts for word in _WORD.findall(text)})
        by_length = defaultdict(list)
        for word in words:
            by_length[len(word)].append(word)
        self._choices = {
            length: alike
            if len(alike) >= _FEWEST_CHOICES
            else sorted(words, key=lambda word: abs(len(word) - length))[:_FEWEST_CHOICES]
            for length, alike in by_length.items()
        }

    def __call__(self, text: str, seed: object) -> str:
        """Keep the punctuation and about the length, on which a synthesiser's work depends."""
        choose = random.Random(str(seed)).choice
        return _WORD.sub(lambda word: choose(self._choices.get(len(word[0]), [word[0]])), text)
