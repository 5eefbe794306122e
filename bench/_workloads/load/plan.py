"""A load test: one small round, for figures without load, and then texts for its levels."""

import itertools
from collections.abc import Sequence

from msgspec.structs import replace

from bench._api.errors import InputError
from bench._corpus.corpus import Corpus
from bench._plan.pool import Pool, Utterance
from bench._plan.size import Size
from bench._record.header import Plan
from bench._workloads.load.capacity import MOST_LISTENERS
from bench._workloads.load.settings import Load
from bench._workloads.standard.plan import Planner
from bench.forms import TEXT

MOST_REQUESTS = 20_000
"""In one level."""
MOST_LEVELS = 32
_LONGEST_LEVEL_S = 3600
_MOST_CONVERTED = 2000


class LoadPlanner(Planner):
    predicts_lengths = False
    why_not_resumed = "A load test's levels build on one another, so it cannot be resumed."

    def adapted(self, corpus: Corpus) -> Corpus:
        load = self.settings.workload_as(Load)
        listeners, rates, seconds = load.listeners, load.rates, load.level_s
        if listeners and rates:
            raise InputError("--listeners and --rate are two kinds of load.", "Give one of them.")
        for what, asked, most in (
            ("listeners", max(listeners, default=0), MOST_LISTENERS),
            ("levels", len(listeners + rates), MOST_LEVELS),
            ("seconds in a level", seconds, _LONGEST_LEVEL_S),
            ("requests in a level", max(rates, default=0) * seconds, MOST_REQUESTS),
        ):
            if asked > most:
                raise InputError(
                    f"A load test has at most {most:,} {what}, and this one has {asked:,.0f}.",
                    "Ask for fewer.",
                )
        return corpus

    def draw(self, pool: Pool, corpus: Corpus, reserved: Sequence[Utterance], size: Size) -> Plan:
        plan = super().draw(pool, corpus, reserved, size)
        # Converting text for a model takes time, which a backend that is given text is spared.
        most = MOST_REQUESTS if set(self.model.forms) == {TEXT} else _MOST_CONVERTED
        taken = set(plan.sentence_ids())
        spare = tuple(u.id for u in itertools.islice(pool, most) if u.id not in taken)
        if len(spare) < 3:
            raise InputError(
                f"{corpus.name} has too few sentences for a load test.", "Use a larger corpus."
            )
        return replace(plan, under_load=spare)

    def describe(self, plan: Plan, size: Size, variants: int) -> str:
        load = self.settings.workload_as(Load)
        count = len({*load.listeners, *load.rates})
        levels = f"{count} level{'' if count == 1 else 's'}" if count else "a search in levels"
        return f"{size} alone, then {levels} of {load.level_s:g} s,"
