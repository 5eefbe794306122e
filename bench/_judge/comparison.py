"""The one comparison of two times. Tables, findings, gates and the stopping rule show or use it.

It goes by totals, in which a long or stalled request weighs what it costs.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from msgspec import structs

from bench._analysis.comparison import with_baselines
from bench._analysis.heard import STALL_ALLOWANCE_MS
from bench._analysis.stats import error_rate
from bench._analysis.stats.bias import BIAS
from bench._analysis.stats.ratio import (
    DIFFERENT,
    Cluster,
    Estimate,
    Ratio,
    Verdict,
    estimate,
    estimate_of_totals,
    judge,
)
from bench._analysis.stats.student import normal_critical_value
from bench._digest.digest import Digest, Tally, VariantDigest, stalls_in
from bench._record.scenarios import (
    AUDIBLE,
    BASIC,
    BY_EAR,
    COLD,
    HEARD,
    NOVEL,
    REPEAT,
    REVISIT,
    STALL,
    TOGETHER,
    TYPICAL,
)

Basis = Literal["total", "stalls aside", "stalls"]
"""What a verdict rests on. Stalls widen the interval of a total, so where that decides nothing,
the other requests or the number of stalls may. The total must then point the same way."""

Tallies = Mapping[str, Tally]

# A change of this many half-widths of its interval is shown about four times in five.
_DETECTABLE = 1.4
_NEARLY = 1.1
"""A few more sentences bring the error to within this factor of the bias alone."""
_RARE_STALLS = 0.1
_LEAST_SILENCE_MS = 20


class TimeChange(Ratio, frozen=True):
    """The ratio is of total times."""

    scenario: str
    old_mean_ms: float
    new_mean_ms: float
    detectable: float | None = None
    """The least ratio that such runs would mostly show, were every request slower by it."""
    old_stalls: int = 0
    new_stalls: int = 0
    without_stalls: Ratio | None = None
    """Set if either side had any. Each counts as a usual request of its length."""
    basis: Basis = "total"

    @property
    def means_ms(self) -> tuple[float, float]:
        """The old and the new, without the allowance that is added to pauses for their ratio."""
        allowance = STALL_ALLOWANCE_MS * (self.scenario == STALL)
        return max(0, self.old_mean_ms - allowance), max(0, self.new_mean_ms - allowance)

    @property
    def deciding(self) -> Ratio:
        """The ratio that the verdict is about."""
        return self.without_stalls if self.without_stalls and self.basis == "stalls aside" else self


@dataclass(frozen=True)
class Pair:
    """Two variants, and the rounds in which they did the same work."""

    old: VariantDigest
    new: VariantDigest
    places: Sequence[tuple[int, int]]
    """Of each round, on the old side and on the new."""
    min_effect: float
    alpha: float = error_rate.ALPHA
    rivals: int = 1
    is_interleaved: bool = True
    pace_factor: float = 1
    """What the new side's times were multiplied by, so that a quicker pace earns nothing."""

    @classmethod
    def within_run(
        cls, old: VariantDigest, new: VariantDigest, min_effect: float, rivals: int = 1
    ) -> "Pair":
        """The rounds that chose a search's winner flatter it, so only later ones count."""
        taken = range(min(len(old.rounds), len(new.rounds)))
        fair = taken[max(old.chosen_after, new.chosen_after) :]
        is_fresh = fair and len(fair) < len(taken)
        places = [(index, index) for index in fair or taken]
        alpha = min(old.alpha, new.alpha)
        pair = cls(old, new, places, min_effect, alpha, 1 if is_fresh else rivals)
        if old.duration == new.duration or not pair._shared(NOVEL):
            return pair
        # The quicker speaker's lead shrinks by what its pace explains, and never past nothing.
        factor = 1 / sorted([1, new.duration / old.duration, pair.estimate(NOVEL).ratio])[1]
        return replace(pair, new=_scaled(new, factor), pace_factor=factor)

    def time(self, scenario: str) -> TimeChange | None:
        if not (rounds := self._shared(scenario)):
            return None
        total = self.estimate(scenario).judged(self.min_effect)
        if total.verdict == "faster" and self.rivals > 1:
            strict = self.estimate(scenario, error_rate.among(self.alpha, self.rivals))
            widened = replace(self.estimate(scenario), above=strict.above, bound=strict.bound)
            total = widened.judged(self.min_effect)
        smooth, (old_stalls, new_stalls) = None, self._stall_counts([scenario])
        reach = self.estimate(scenario, without_stalls=True).reach[1]
        if any(self.stall_counts):
            alpha = error_rate.aside(error_rate.among(self.alpha, self.rivals))
            smooth = self.estimate(scenario, alpha, without_stalls=True).judged(self.min_effect)
        verdict, basis = self._verdict(total, smooth, new_stalls - old_stalls)
        count = sum(old[scenario].n for old, _ in rounds)
        old_ms, new_ms = (math.fsum(r[side][scenario].total_ms for r in rounds) for side in (0, 1))
        return TimeChange(
            scenario,
            old_ms / count,
            new_ms / count,
            math.exp(min(700, _DETECTABLE * reach)) if total.high else None,
            old_stalls,
            new_stalls,
            smooth if old_stalls or new_stalls or verdict != total.verdict else None,
            basis,
            ratio=total.ratio,
            low=total.low,
            high=total.high,
            verdict=verdict,
        )

    def estimate(
        self, scenario: str, alpha: float | None = None, *, without_stalls: bool = False
    ) -> Estimate:
        def ms(round_: Tallies) -> float:
            return smooth_ms(round_, scenario) if without_stalls else round_[scenario].total_ms

        totals = [(ms(old), ms(new)) for old, new in self._shared(scenario)]
        is_paired = self.is_interleaved and not (without_stalls and any(self.stall_counts))
        clusters = self.clusters(scenario) if is_paired else []
        found = estimate_of_totals(totals, alpha or self.alpha, clusters)
        if not self.is_interleaved:
            return found.allowing_for_drift()
        return found.bounded(self.bounded_error(scenario), alpha or self.alpha)

    def bounded_error(self, scenario: str) -> float:
        """Each variant's is against the run's baseline, which itself has none."""
        sides = (side for side in (self.old, self.new) if side.pairs)
        errors = (side.bounded_errors.get(scenario, math.inf) for side in sides)
        return max(errors, default=math.inf)

    def clusters(self, scenario: str) -> list[Cluster]:
        """Each variant's pairs are with the run's baseline, which itself has none."""
        rows = self.new.pairs.get(scenario) or self.old.pairs.get(scenario, ())
        return [Cluster(*row) for row in rows]

    @cached_property
    def together(self) -> TimeChange | None:
        """A change in every request can show in all of them, before it does in any one scenario.

        A few long requests can swamp even that total. The median pair then still shows it.
        """
        if not self.is_interleaved or not (self._shared(REPEAT) or self._shared(REVISIT)):
            return None
        found = replace(self, old=_together(self.old), new=_together(self.new)).time(NOVEL)
        if not found:
            return None
        typical = self._typical_request() if found.verdict == "undecided" else None
        if typical and typical.verdict == "slower" and typical.ratio < (found.high or 0):
            return structs.replace(found, scenario=TYPICAL, **typical.fields())
        return structs.replace(found, scenario=TOGETHER)

    @cached_property
    def heard(self) -> list[TimeChange]:
        """A whole answer never pauses, and adds to the request's time only by its first silence."""
        heard = [*filter(None, map(self.time, HEARD))]
        if self.old.streams or self.new.streams:
            return heard
        times = filter(None, (*heard, self.time(NOVEL)))
        rises = {time.scenario: time.new_mean_ms - time.old_mean_ms for time in times}
        silence_ms = rises.get(AUDIBLE, 0) - rises.get(NOVEL, 0)
        return [t for t in heard if t.scenario == AUDIBLE and abs(silence_ms) > _LEAST_SILENCE_MS]

    @cached_property
    def stall_counts(self) -> tuple[int, int]:
        """A run's few stalls fall on new sentences or on repeats by luck, so all of them count."""
        return self._stall_counts(BASIC)

    @cached_property
    def requests(self) -> int:
        """Of each side, in the scenarios whose stalls are counted."""
        return sum(old[name].n for name in BASIC for old, _ in self._shared(name))

    @property
    def sentences(self) -> int:
        return sum(old[NOVEL].n for old, _ in self._shared(NOVEL))

    @property
    def is_beyond_bias(self) -> bool:
        """Whether the difference so far is more than its processes' bias could explain."""
        if not (novel := self.time(NOVEL)):
            return False
        alpha = error_rate.among(self.alpha, self.rivals if novel.ratio < 1 else 1)
        best = Estimate(math.log(novel.ratio)).bounded(
            _NEARLY * BIAS / len(self.places) ** 0.5, alpha
        )
        return best.verdict(self.min_effect) in DIFFERENT

    @cached_property
    def stalling(self) -> Verdict | None:
        """`slower` if the new side stalls more by more than chance, and `faster` if the old."""
        old, new = self.stall_counts
        alpha = self.alpha if new > old else error_rate.among(self.alpha, self.rivals)
        reach = normal_critical_value(error_rate.on_stall_counts(alpha)) * math.sqrt(old + new)
        return None if abs(new - old) <= reach else "slower" if new > old else "faster"

    def _typical_request(self) -> Ratio | None:
        """Judge each round's median pair, given three rounds. Only `slower` may be claimed."""
        sizes = [cluster.pairs for cluster in self.clusters(NOVEL)]
        if len(self.new.median_pairs) < 3 or not sizes:
            return None
        logs = (log + math.log(self.pace_factor) for log in self.new.median_pairs)
        rounds = [Cluster(n, n * log, n * log**2) for log, n in zip(logs, sizes, strict=False)]
        return estimate(rounds, error_rate.one_sided(self.alpha)).judged(self.min_effect)

    def _verdict(self, total: Ratio, smooth: Ratio | None, more: int) -> tuple[Verdict, Basis]:
        """`more` is how many more stalls the new side had in this scenario."""
        if smooth is None or total.high is None:
            return total.verdict, "total"
        direction = self._direction(total.ratio)
        by_stalls = "slower" if more > 0 else "faster" if more else None
        if self.stalling and self.stalling != direction:
            # Its stalls may have missed this scenario by luck.
            is_outweighed = self._direction(self._ratio_of_all()) == self.stalling
            return "undecided" if is_outweighed else total.verdict, "total"
        # A few more stalls may be bad luck, and need the other requests to bear them out.
        is_sound = direction != by_stalls or direction in (self.stalling, smooth.verdict)
        if total.verdict != "undecided" and is_sound:
            return total.verdict, "total"
        if direction == smooth.verdict and self._leader_seldom_stalls(direction):
            return direction, "stalls aside"
        if direction == by_stalls == self.stalling and smooth.verdict not in DIFFERENT:
            return direction, "stalls"
        return "undecided", "total"

    def _leader_seldom_stalls(self, direction: Verdict) -> bool:
        """Frequent stalls are how a backend works, and it may not win by having them set aside."""
        old, new = self.stall_counts
        excess = new - old if direction == "faster" else old - new
        return direction in DIFFERENT and excess <= _RARE_STALLS * self.requests

    def _direction(self, ratio: float) -> Verdict:
        return judge(ratio, (ratio, ratio), self.min_effect)

    def _ratio_of_all(self) -> float:
        totals = [(a[s].total_ms, b[s].total_ms) for s in BASIC for a, b in self._shared(s)]
        return estimate_of_totals(totals).ratio

    def _stall_counts(self, scenarios: Sequence[str]) -> tuple[int, int]:
        def count(side: int) -> int:
            found = (r[side].get(stalls_in(s)) for s in scenarios for r in self._shared(s))
            return sum(tally.n for tally in found if tally)

        return count(0), count(1)

    def _shared(self, scenario: str) -> list[tuple[Tallies, Tallies]]:
        rounds = ((self.old.rounds[i], self.new.rounds[j]) for i, j in self.places)
        return [
            (old, new)
            for old, new in rounds
            if scenario in old and scenario in new and old[scenario].n == new[scenario].n
        ]


def at_like_pace(run: Digest) -> list[VariantDigest]:
    """Return the measured variants, with the times by which each is held against its baseline."""
    pairs = (Pair.within_run(*sides, run.min_effect) for sides in with_baselines(run.measured))
    paced = {pair.new.label: pair.new for pair in pairs}
    return [paced.get(variant.label, variant) for variant in run.measured]


def _scaled(variant: VariantDigest, factor: float) -> VariantDigest:
    def is_request(name: str) -> bool:
        return name not in (COLD, *BY_EAR)

    rounds = tuple(
        {k: Tally(t.n, t.total_ms * factor) if is_request(k) else t for k, t in round_.items()}
        for round_ in variant.rounds
    )
    log = math.log(factor)
    pairs = {
        name: tuple(
            (n, sum_ + n * log, squares + (2 * sum_ + n * log) * log) for n, sum_, squares in rows
        )
        for name, rows in variant.pairs.items()
        if is_request(name)
    }
    return structs.replace(variant, rounds=rounds, pairs=variant.pairs | pairs)


def _together(variant: VariantDigest) -> VariantDigest:
    """Count all its requests as new sentences."""

    def summed(round_: Tallies) -> dict[str, Tally]:
        parts = {NOVEL: BASIC, stalls_in(NOVEL): tuple(map(stalls_in, BASIC))}
        found = {key: [round_[n] for n in names if n in round_] for key, names in parts.items()}
        return {key: sum(tallies[1:], tallies[0]) for key, tallies in found.items() if tallies}

    rows = tuple(row for scenario in BASIC for row in variant.pairs.get(scenario, ()))
    return structs.replace(
        variant, rounds=tuple(map(summed, variant.rounds)), pairs={NOVEL: rows} if rows else {}
    )


def smooth_ms(round_: Tallies, scenario: str) -> float:
    stalls = round_.get(stalls_in(scenario))
    return max(1e-9, round_[scenario].total_ms - (stalls.total_ms if stalls else 0))
