"""Paired ratios, their intervals and their verdicts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray

from bench._analysis.stats.error_rate import ALPHA, aside
from bench._analysis.stats.student import critical_value, normal_critical_value

Floats = NDArray[np.float64]
Verdict = Literal["faster", "slower", "better", "worse", "same", "undecided"]
"""Times are faster or slower. Other measures are better or worse."""

DIFFERENT = ("faster", "slower")
OPPOSITE: dict[Verdict, Verdict] = {"faster": "slower", "slower": "faster"}
MOST_ROUNDS = 200
# What a quiet machine can drift between two runs, with no sign of it inside either.
_LEAST_DRIFT = 0.02


class Ratio(Struct, frozen=True, kw_only=True):
    """A ratio with its 95% interval, if there were enough samples for one."""

    ratio: float
    low: float | None = None
    high: float | None = None
    verdict: Verdict = "undecided"

    def fields(self) -> dict[str, Any]:
        """Return the keywords with which a subclass takes this ratio over."""
        return {name: getattr(self, name) for name in Ratio.__struct_fields__}


@dataclass(frozen=True)
class Cluster:
    """One round's pairs: how many, and the sums of their log ratios and of those squared."""

    pairs: int
    total: float
    squares: float

    @classmethod
    def of(cls, log_ratios: Sequence[float]) -> "Cluster":
        return cls(len(log_ratios), math.fsum(log_ratios), math.fsum(x * x for x in log_ratios))


@dataclass(frozen=True)
class Estimate:
    """A log ratio, and how far its interval reaches on each side."""

    mean: float
    degrees: int = 0
    """Those of `below` and `above`, which rest on the rounds alone. A single round has none."""
    below: float = 0.0
    above: float = 0.0
    ruling: Verdict | None = None
    """Set where the judge went by more than the interval."""
    bound: float = math.inf
    """How far it reaches at most, if a process's bias is bounded."""

    @classmethod
    def of(
        cls, mean: float, error: float, degrees: int, alpha: float = ALPHA, least: float = 0
    ) -> "Estimate":
        """`error` is the standard error, and `least` the least half-width."""
        half = max(critical_value(degrees, alpha) * error, least) if degrees else 0
        return cls(mean, degrees, half, half)

    @property
    def ratio(self) -> float:
        return _bounded_exp(self.mean)

    @property
    def interval(self) -> tuple[float, float] | None:
        below, above = self.reach
        if math.isinf(above):
            return None
        return _bounded_exp(self.mean - below), _bounded_exp(self.mean + above)

    @property
    def reach(self) -> tuple[float, float]:
        if not self.degrees:
            return self.bound, self.bound
        return min(self.below, self.bound), min(self.above, self.bound)

    @property
    def bounded_error(self) -> float:
        return self.bound / normal_critical_value(aside(ALPHA))

    def bounded(self, error: float, alpha: float = ALPHA) -> "Estimate":
        """`error` is that of `bias.bounded_error`, or infinite if there is none."""
        found = replace(self, bound=normal_critical_value(aside(alpha)) * error)
        # Watched as it grows, a second round soon equals the first by luck, and t has no width.
        is_watched = self.degrees == 1 and alpha < aside(ALPHA)
        return replace(found, below=found.bound, above=found.bound) if is_watched else found

    @property
    def error(self) -> float:
        """The standard error that would give the wider side of the interval."""
        return max(self.below, self.above) / critical_value(self.degrees) if self.degrees else 0.0

    def verdict(self, min_effect: float) -> Verdict:
        return self.ruling or judge(self.ratio, self.interval, min_effect)

    def judged(self, min_effect: float) -> Ratio:
        low, high = self.interval or (None, None)
        return Ratio(ratio=self.ratio, low=low, high=high, verdict=self.verdict(min_effect))

    def inverse(self) -> "Estimate":
        ruling = self.ruling and OPPOSITE.get(self.ruling, self.ruling)
        return Estimate(-self.mean, self.degrees, self.above, self.below, ruling, self.bound)

    def allowing_for_drift(self) -> "Estimate":
        """Widen the interval, for two runs that were not interleaved.

        Each has a drift that no number of rounds averages out. It is taken to be as large as the
        drift from one round to the next.
        """
        wider = max(self.above * math.sqrt(self.degrees + 2), _LEAST_DRIFT)
        return Estimate(self.mean, self.degrees, wider, wider)

    def rounds_needed(self, min_effect: float, least: float = 0) -> int | None:
        """Return how many rounds like these would give a verdict, if `MOST_ROUNDS` would."""
        for rounds in range(self.degrees + 2, MOST_ROUNDS + 1) if self.degrees else ():
            scale = math.sqrt((self.degrees + 1) / rounds)
            narrower = Estimate.of(self.mean, self.error * scale, rounds - 1, least=least * scale)
            if narrower.verdict(min_effect) != "undecided":
                return rounds
        return None


def judge(ratio: float, interval: tuple[float, float] | None, min_effect: float) -> Verdict:
    if interval is None:
        return "undecided"
    (low, high), margin = interval, 1 + min_effect
    if low > 1 and ratio > margin:
        return "slower"
    if high < 1 and ratio < 1 / margin:
        return "faster"
    return "same" if low >= 1 / margin and high <= margin else "undecided"


def of_a_size(verdict: Verdict) -> Verdict:
    """Reword a verdict for a measure other than time, of which less is better."""
    words: dict[Verdict, Verdict] = {"faster": "better", "slower": "worse"}
    return words.get(verdict, verdict)


def estimate(clusters: Sequence[Cluster], alpha: float = ALPHA) -> Estimate:
    """The round is the unit, since a process has a bias that all its samples share."""
    pairs = sum(cluster.pairs for cluster in clusters)
    total = math.fsum(cluster.total for cluster in clusters)
    if len(clusters) < 2:
        return Estimate(total / pairs)
    error = math.sqrt(jackknife_variance([(total - c.total) / (pairs - c.pairs) for c in clusters]))
    least = least_half_width(clusters, alpha) if pairs > len(clusters) else 0
    return Estimate.of(total / pairs, error, len(clusters) - 1, alpha, least)


def least_half_width(clusters: Sequence[Cluster], alpha: float) -> float:
    """A few rounds can agree by luck, so no interval is narrower than the one that the pairs
    would give if they were independent."""
    if (pairs := sum(cluster.pairs for cluster in clusters)) < 2:
        return 0
    return critical_value(pairs - 1, alpha) * paired_spread(clusters) / math.sqrt(pairs)


def paired_spread(clusters: Sequence[Cluster]) -> float:
    """Return the standard deviation of the log ratios, of which there must be two or more."""
    pairs = sum(cluster.pairs for cluster in clusters)
    total = math.fsum(cluster.total for cluster in clusters)
    squares = math.fsum(cluster.squares for cluster in clusters)
    return math.sqrt(max(0.0, squares - total**2 / pairs) / (pairs - 1))


def estimate_of_totals(
    rounds: Sequence[tuple[float, float]], alpha: float = ALPHA, clusters: Sequence[Cluster] = ()
) -> Estimate:
    """Return the second total over the first, given both for each round.

    Unlike a mean of log ratios, this weighs one stalled request by what it costs. `clusters`
    are the same requests' pairs, if they have any.
    """

    def log_ratio(below: float, above: float) -> float:
        return math.log(max(above, 1e-9) / max(below, 1e-9))

    below, above = map(math.fsum, zip(*rounds, strict=True))
    without_each = [log_ratio(below - first, above - second) for first, second in rounds]
    error, least = math.sqrt(jackknife_variance(without_each)), least_half_width(clusters, alpha)
    return Estimate.of(log_ratio(below, above), error, len(rounds) - 1, alpha, least)


def stands_out(value: float, others: Sequence[float]) -> bool:
    """Whether a value is further above zero than the scatter of others like it would explain."""
    if len(others) < 2:
        return True
    return value > critical_value(len(others) - 1) * float(np.std(others, ddof=1))


def jackknife_variance(without_each: ArrayLike) -> Floats:
    """Return an estimate's variance, given its value with each round left out in turn.

    Rounds run along the first axis. For a mean over equal rounds this is the usual variance;
    unlike that, it suits unequal rounds too.
    """
    values = np.asarray(without_each)
    return np.asarray((len(values) - 1) * values.var(axis=0))


def _bounded_exp(log: float) -> float:
    return math.exp(max(-700.0, min(700.0, log)))
