"""The plan of a soak: one round of many new sentences."""

import itertools
import random
from collections.abc import Sequence
from dataclasses import replace

from bench._api.errors import InputError
from bench._api.model import Sentence
from bench._corpus.corpus import Corpus
from bench._plan.draw import choose_scored
from bench._plan.pool import Pool, Utterance
from bench._plan.size import Size
from bench._record.header import Plan, Round, Settings

MAX_REQUESTS = 100_000
_MOST_IN_ALL = 400_000  # At some 500 bytes each, with the header, a record can hold them.
_SURELY_REACHED = 8


def refuse_overlong_soak(requests: int, backends: int) -> None:
    if requests <= MAX_REQUESTS and requests * backends > _MOST_IN_ALL:
        raise InputError(
            f"A record holds at most {_MOST_IN_ALL:,} requests, over all backends.",
            "Lower --requests, or soak fewer backends at a time.",
        )


def enough_for_a_soak(corpus: Corpus, requests: int, seed: int) -> Corpus:
    """Return the corpus, or if it is too small, as many distinct pairs of its sentences.

    Then all are pairs: longer text late in a soak would look like a leak and a slowdown.
    """
    sentences, count = corpus.sentences, len(corpus.sentences)
    if requests > MAX_REQUESTS:
        raise InputError(f"A soak has at most {MAX_REQUESTS:,} requests.", "Lower --requests.")
    if requests <= count:
        return corpus
    if requests > count * (count - 1):
        raise InputError(
            f"Each request needs new text, and the {count:,} sentences of {corpus.name} make "
            f"{max(count, count * (count - 1)):,} at most, even in pairs.",
            "Lower --requests, or use a larger corpus.",
        )
    places = (
        divmod(n, count - 1)
        for n in random.Random(seed).sample(range(count * (count - 1)), requests)
    )
    pairs = (_joined(sentences[a], sentences[b + (b >= a)]) for a, b in places)
    distinct = tuple({pair.text: pair for pair in pairs}.values())
    remark = f"{corpus.name} has {count:,} sentences, so each request joins two of them."
    return replace(corpus, requests=distinct, sentences=distinct, remarks=(*corpus.remarks, remark))


def draw_soak(
    pool: Pool, reserved: Sequence[Utterance], size: Size, settings: Settings
) -> tuple[Plan, dict[str, Utterance]]:
    novel = list(itertools.islice(pool, size.sentences))
    # Time may run out, and a grade must not depend on the end being reached.
    early = novel if settings.fidelity == "all" else novel[:_SURELY_REACHED]
    plan = Plan(
        reserved=tuple(utterance.id for utterance in reserved),
        rounds=(Round(novel=tuple(utterance.id for utterance in novel)),),
        scored=choose_scored(early, settings.fidelity),
    )
    return plan, {utterance.id: utterance for utterance in (*reserved, *novel)}


def _joined(first: Sentence, second: Sentence) -> Sentence:
    models = first.frozen.keys() & second.frozen.keys()
    frozen = {model: f"{first.frozen[model]} {second.frozen[model]}" for model in models}
    return Sentence(f"{first.text} {second.text}", frozen)
