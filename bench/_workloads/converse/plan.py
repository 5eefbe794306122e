"""The plan of a conversation: rounds of exchanges, each of two long replies and two short ones."""

import itertools
import random
from collections.abc import Sequence
from dataclasses import replace

from bench._api.errors import InputError
from bench._api.model import Sentence
from bench._corpus.corpus import Corpus
from bench._plan.pool import Pool, Utterance
from bench._plan.size import Size
from bench._plan.turns import Request, Turn
from bench._record.header import Exchange, Plan, Round
from bench._record.scenarios import FED, INTERRUPTED, NOVEL
from bench._workloads.converse.feed import sentences_of
from bench._workloads.standard.draw import choose_scored
from bench._workloads.standard.plan import Planner

_CORPUS = "conversation"
_USUAL, _QUICK = Size(rounds=3, sentences=3), Size(rounds=2, sentences=2)
_MOST_READ = 5000
_JOINED = 3


class ConversePlanner(Planner):
    predicts_lengths = False
    texts_for_a_sentence = 4

    @property
    def has_open_rounds(self) -> bool:
        return False

    def default_corpus(self) -> str:
        return _CORPUS

    def adapted(self, corpus: Corpus) -> Corpus:
        """Join or split the texts of any other corpus, until half of them are long replies."""
        if corpus.name == _CORPUS and corpus.generate:
            return corpus
        long, short = _by_kind(corpus.sentences[:_MOST_READ])
        while len(long) > len(short) + 1:
            short += map(Sentence, sentences_of(long.pop().text))
        short.sort(key=lambda sentence: len(sentence.text))
        while len(short) - _JOINED > len(long):
            long.append(_joined([short.pop().text for _ in range(_JOINED)]))
        texts = tuple({each.text: Sentence(each.text) for each in (*long, *short)}.values())
        return replace(corpus, requests=texts, sentences=texts, generate=None)

    def order(self, corpus: Corpus) -> Sequence[Sentence]:
        written = [s for s in corpus.sentences if s.text not in corpus.generated]
        random.Random(self.settings.text.seed).shuffle(written)
        kinds = _by_kind([*written, *(s for s in corpus.sentences if s.text in corpus.generated)])
        return [each for pair in itertools.zip_longest(*kinds) for each in pair if each]

    def asked_size(self) -> Size:
        amount = self.settings.amount
        usual = _QUICK if amount.quick else _USUAL
        return Size(amount.processes or usual.rounds, amount.sentences or usual.sentences)

    def draw(self, pool: Pool, corpus: Corpus, reserved: Sequence[Utterance], size: Size) -> Plan:
        def first(count: int, *, are_long: bool) -> list[Utterance]:
            found = (u for u in pool if _is_long(u.sentence) == are_long)
            return sorted(itertools.islice(found, count), key=lambda u: len(u.sentence.text))

        long, short = (first(2 * size.total, are_long=kind) for kind in (True, False))
        if min(len(long), len(short)) < 2 * size.total:
            raise InputError(
                f"{corpus.name} has too little text for {_exchanges(size)}.",
                "Lower --sentences or --processes, or use a larger corpus.",
            )
        # Neighbours in length are paired, and take turns at being the one that interrupts.
        exchanges = [
            Exchange(
                short=short[n + n // 2 % 2].id,
                fed=long[n].id,
                abandoned=long[n + 1].id,
                interrupting=short[n + 1 - n // 2 % 2].id,
            )
            for n in range(0, len(long), 2)
        ]
        dealt = (tuple(exchanges[index :: size.rounds]) for index in range(size.rounds))
        rounds = tuple(Round(novel=tuple(e.short for e in own), exchanges=own) for own in dealt)
        novel = [u for round_ in rounds for u in short if u.id in round_.novel]
        return Plan(
            reserved=tuple(utterance.id for utterance in reserved),
            rounds=rounds,
            scored=choose_scored(novel, self.settings.checks),
        )

    def describe(self, plan: Plan, size: Size, variants: int) -> str:
        return _exchanges(size)

    def turns(self, plan: Plan) -> list[list[Turn]]:
        return [
            [
                (Request(NOVEL, e.short), Request(FED, e.fed), Request(INTERRUPTED, e.interrupting))
                for e in round_.exchanges
            ]
            for round_ in plan.rounds
        ]


def _exchanges(size: Size) -> str:
    return str(size).replace("sentence", "exchange")


def _is_long(sentence: Sentence) -> bool:
    return len(sentences_of(sentence.text)) > 1


def _by_kind(sentences: Sequence[Sentence]) -> tuple[list[Sentence], list[Sentence]]:
    return [s for s in sentences if _is_long(s)], [s for s in sentences if not _is_long(s)]


def _joined(texts: Sequence[str]) -> Sentence:
    """A blank line ends a sentence that has no full stop."""
    spaced = Sentence(" ".join(texts))
    return spaced if _is_long(spaced) else Sentence("\n\n".join(texts))
