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
_SEARCHED_LISTENERS = 300
"""Text is generated for so many in a search, over all its levels, each asking once a second."""
_LEAST_CONVERTING_S = 5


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
        a_second = sum(listeners) + 2 * sum(rates) or _SEARCHED_LISTENERS
        needed = round(a_second * (seconds + 3) * max(1, len(self.settings.backends)))
        count, seed = min(needed + self.asked_size().total, MOST_REQUESTS), self.settings.text.seed
        if set(self.model.forms) == {TEXT}:
            return corpus.generated_anew(count, seed)
        return corpus.extended(count, seed)

    def draw(self, pool: Pool, corpus: Corpus, reserved: Sequence[Utterance], size: Size) -> Plan:
        plan = super().draw(pool, corpus, reserved, size)
        # Converting text for a model takes time, and may take as long as one level.
        left_ms = 1000 * max(_LEAST_CONVERTING_S, self.settings.workload_as(Load).level_s)
        taken, spare = set(plan.sentence_ids()), []
        for utterance in (u for u in itertools.islice(pool, MOST_REQUESTS) if u.id not in taken):
            spare.append(utterance.id)
            if (left_ms := left_ms - (utterance.text_ms or 0)) < 0 and len(spare) >= 3:
                break
        if len(spare) < 3:
            raise InputError(
                f"{corpus.name} has too few sentences for a load test.", "Use a larger corpus."
            )
        return replace(plan, under_load=tuple(spare))

    def describe(self, plan: Plan, size: Size, variants: int) -> str:
        load = self.settings.workload_as(Load)
        count = len({*load.listeners, *load.rates})
        levels = f"{count} level{'' if count == 1 else 's'}" if count else "a search in levels"
        return f"{size} alone, then {levels} of {load.level_s:g} s,"
