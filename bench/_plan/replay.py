"""Cuts a log into rounds, keeping its order and its repeats."""

import itertools
from collections.abc import Sequence

from bench._corpus.corpus import Corpus
from bench._plan.draw import choose_scored
from bench._plan.pool import Pool, Utterance
from bench._plan.size import Size
from bench._record.header import Plan, Round, Settings


def draw_replay(
    pool: Pool, log: Corpus, reserved: Sequence[Utterance], size: Size, settings: Settings
) -> tuple[Plan, dict[str, Utterance]]:
    """A round goes on until the log brings one new sentence more than it has room for."""
    novel = list(itertools.islice(pool, size.total))
    drawn = [
        novel[start : start + size.sentences] for start in range(0, size.total, size.sentences)
    ]
    round_of = {u.id: index for index, utterances in enumerate(drawn) for u in utterances}
    by_text = {utterance.sentence.text: utterance for utterance in novel}
    requests: list[list[str]] = [[] for _ in drawn]
    current = 0
    for text in (sentence.text for sentence in log.requests):
        alike = pool.sound_alikes.get(text)
        if utterance := by_text.get(alike.sentence.text if alike else text):
            current = max(current, round_of[utterance.id])
            requests[current].append(utterance.id)
        elif novel[-1].id in requests[-1]:
            break
    plan = Plan(
        reserved=tuple(utterance.id for utterance in reserved),
        rounds=tuple(
            Round(novel=tuple(u.id for u in utterances), replay=tuple(replayed))
            for utterances, replayed in zip(drawn, requests, strict=True)
        ),
        scored=choose_scored(novel, settings.fidelity),
    )
    return plan, {utterance.id: utterance for utterance in (*reserved, *novel)}
