"""Cuts a log into rounds, keeping its order and its repeats."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence

from bench._api.errors import InputError
from bench._api.model import Sentence
from bench._corpus.corpus import Corpus
from bench._plan.pool import Pool, Utterance
from bench._plan.size import Size
from bench._plan.turns import Request, Turn
from bench._record.header import Plan, Round
from bench._record.scenarios import BASIC, NOVEL, REPEAT, REVISIT
from bench._workloads.standard.draw import choose_scored
from bench._workloads.standard.plan import Planner


class ReplayPlanner(Planner):
    draws_by_seed = False

    @property
    def has_open_rounds(self) -> bool:
        return False

    def scenarios(self) -> tuple[str, ...]:
        if self.settings.amount.budget_s or set(self.settings.amount.scenarios or BASIC) != {
            *BASIC
        }:
            raise InputError(
                "With --replay the log decides what is asked, and how often.",
                "Leave out --scenarios and --budget.",
            )
        return BASIC

    def order(self, corpus: Corpus) -> Sequence[Sentence]:
        return corpus.sentences

    def draw(self, pool: Pool, corpus: Corpus, reserved: Sequence[Utterance], size: Size) -> Plan:
        """A round goes on until the log brings one new sentence more than it has room for."""
        novel = list(itertools.islice(pool, size.total))
        drawn = [
            novel[start : start + size.sentences] for start in range(0, size.total, size.sentences)
        ]
        round_of = {u.id: index for index, utterances in enumerate(drawn) for u in utterances}
        by_text = {utterance.sentence.text: utterance for utterance in novel}
        requests: list[list[str]] = [[] for _ in drawn]
        current = 0
        for text in (sentence.text for sentence in corpus.requests):
            alike = pool.sound_alikes.get(text)
            if utterance := by_text.get(alike.sentence.text if alike else text):
                current = max(current, round_of[utterance.id])
                requests[current].append(utterance.id)
            elif novel[-1].id in requests[-1]:
                break
        rounds = tuple(
            Round(novel=tuple(u.id for u in utterances), replay=tuple(replayed))
            for utterances, replayed in zip(drawn, requests, strict=True)
        )
        turns = itertools.chain.from_iterable(self.turns(Plan(rounds=rounds)))
        return Plan(
            reserved=tuple(utterance.id for utterance in reserved),
            rounds=rounds,
            scored=choose_scored(novel, self.settings.checks, turns),
        )

    def describe(self, plan: Plan, size: Size, variants: int) -> str:
        requests = sum(len(round_.replay) for round_ in plan.rounds)
        return f"{size}, {requests:,} requests in the log's order,"

    def turns(self, plan: Plan) -> list[list[Turn]]:
        visits = Counter[tuple[str, str]]()
        return [list(_replayed(round_, visits)) for round_ in plan.rounds]


def _replayed(round_: Round, visits: Counter[tuple[str, str]]) -> Iterator[Turn]:
    """Name each request of a log for what came before it. Repeats share their sentence's turn."""
    unmet = set(round_.novel)
    for sentence, run in itertools.groupby(round_.replay):
        first = NOVEL if sentence in unmet else REVISIT
        unmet.discard(sentence)
        turn = []
        for scenario in (first, *[REPEAT] * (len(list(run)) - 1)):
            after = None if scenario == NOVEL else sentence
            turn.append(Request(scenario, sentence, after, visits[scenario, sentence]))
            visits[scenario, sentence] += 1
        yield tuple(turn)
