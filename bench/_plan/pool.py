"""The corpus in drawing order, prepared only as far as it is needed."""

import math
import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from bench._api.cache import fingerprint
from bench._api.model import Prepared, Sentence


@dataclass(frozen=True)
class Utterance:
    id: str
    sentence: Sentence
    prepared: Prepared
    stock_length: int | None
    text_ms: float | None = None
    """How long the text took to convert. None if it was frozen, or needs no conversion."""

    @property
    def input_hash(self) -> str:
        prepared = self.prepared
        return fingerprint(prepared.parts if prepared.continuation else prepared.input)


Prepare = Callable[[Sequence[Sentence]], Sequence[Utterance | str]]
"""Gives each sentence's utterance, or the reason why it has none."""

_FIRST_BATCH = 8
_LARGEST_BATCH = 256


def spread_by_length(sentences: Sequence[Sentence], seed: int) -> list[Sentence]:
    """Order sentences so that any few in a row cover the whole range of lengths.

    Stepping through the sorted list by the golden ratio does that, so each round has a like mix
    and a longer run begins with the sentences of a shorter one.
    """
    ranked = sorted(sentences, key=lambda sentence: (len(sentence.text), sentence.text))
    start, step = random.Random(seed).random(), (math.sqrt(5) - 1) / 2
    places = sorted(range(len(ranked)), key=lambda place: (start + place * step) % 1)
    return [sentence for _, sentence in sorted(zip(places, ranked, strict=True))]


class Pool:
    def __init__(
        self,
        sentences: Sequence[Sentence],
        prepare: Prepare,
        taken: Iterable[Utterance] = (),
        is_enough: Callable[[int], bool] = lambda ready: False,
    ) -> None:
        """`is_enough` may end the pool early, given how many sentences are ready."""
        self._is_enough = is_enough
        self._sentences = sentences
        self._prepare = prepare
        self._position = 0
        self.ready: list[Utterance] = []
        self._left_out: Counter[str] = Counter()
        self._by_input = {utterance.input_hash: utterance for utterance in taken}
        self.sound_alikes: dict[str, Utterance] = {}
        """By text, the earlier utterance that has the same input, as "Hi" has that of "hi"."""

    def __iter__(self) -> Iterator[Utterance]:
        index = 0
        while index < len(self.ready) or self._prepare_more():
            yield self.ready[index]
            index += 1

    def notes(self, corpus: str) -> list[str]:
        return [f"Left out of {corpus}: {n} where {why}." for why, n in self._left_out.items()]

    def _prepare_more(self) -> bool:
        if self._is_enough(before := len(self.ready)):
            return False
        while len(self.ready) == before and self._position < len(self._sentences):
            size = min(max(_FIRST_BATCH, self._position // 4), _LARGEST_BATCH)
            batch = self._sentences[self._position : self._position + size]
            self._position += size
            for result in self._prepare(batch):
                if isinstance(result, str):
                    self._left_out[result] += 1
                elif (first := self._by_input.setdefault(result.input_hash, result)) is result:
                    self.ready.append(result)
                else:
                    self.sound_alikes[result.sentence.text] = first
                    self._left_out["the model's input is that of another, so it is not new"] += 1
        return len(self.ready) > before
