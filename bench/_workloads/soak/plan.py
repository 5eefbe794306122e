"""The plan of a soak: one round of many new sentences."""

import itertools
from collections.abc import Sequence

from bench._api.errors import InputError
from bench._corpus.corpus import Corpus
from bench._plan.pool import Pool, Utterance
from bench._plan.size import Size
from bench._record.header import Plan, Round
from bench._workloads.soak.settings import Soak
from bench._workloads.standard.draw import choose_scored
from bench._workloads.standard.plan import Planner

MAX_REQUESTS = 100_000
_MOST_IN_ALL = 400_000  # At some 500 bytes each, with the header, a record can hold them.
_SURELY_REACHED = 8
_SPARE = 1.02
"""A model leaves out a sentence that sounds like another."""


class SoakPlanner(Planner):
    predicts_lengths = False  # That costs a few percent of a request, for each of thousands.
    why_one_at_a_time = "a soak runs one backend at a time"
    why_not_resumed = "A soak follows one process, so it cannot be resumed."

    @property
    def time_limit_s(self) -> float | None:
        return self.settings.workload_as(Soak).soak_s

    def default_corpus(self) -> str:
        return self.model.quick_corpus

    def adapted(self, corpus: Corpus) -> Corpus:
        requests = self.asked_size().total
        refuse_overlong_soak(requests, len(self.settings.backends))
        if requests <= len(corpus.sentences):
            return corpus
        # All are generated: a change of style part of the way would look like a drift.
        return corpus.generated_anew(round(_SPARE * requests), self.settings.text.seed)

    def size(self, usable: int, corpus: str) -> Size:
        """`--requests` is only an upper limit, so fewer usable sentences are no error."""
        return Size(1, min(usable, self.asked_size().total)) if usable else super().size(0, corpus)

    def draw(self, pool: Pool, corpus: Corpus, reserved: Sequence[Utterance], size: Size) -> Plan:
        novel, fidelity = (
            list(itertools.islice(pool, size.sentences)),
            self.settings.checks.fidelity,
        )
        # Time may run out, and a grade must not depend on the end being reached.
        early = novel if fidelity == "all" else novel[:_SURELY_REACHED]
        return Plan(
            reserved=tuple(utterance.id for utterance in reserved),
            rounds=(Round(novel=tuple(utterance.id for utterance in novel)),),
            scored=choose_scored(early, self.settings.checks),
        )

    def describe(self, plan: Plan, size: Size, variants: int) -> str:
        seconds = (self.time_limit_s or 0) / variants
        return f"up to {size.sentences:,} requests or {seconds:,g} s each"


def refuse_overlong_soak(requests: int, backends: int) -> None:
    if requests > MAX_REQUESTS:
        raise InputError(f"A soak has at most {MAX_REQUESTS:,} requests.", "Lower --requests.")
    if requests * backends > _MOST_IN_ALL:
        raise InputError(
            f"A record holds at most {_MOST_IN_ALL:,} requests, over all backends.",
            "Lower --requests, or soak fewer backends at a time.",
        )
