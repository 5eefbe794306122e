"""Paired ratios, their intervals and their verdicts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray

from bench._analysis.stats.student import critical_value

Floats = NDArray[np.float64]
Verdict = Literal["faster", "slower", "better", "worse", "same", "undecided"]
"""Times are faster or slower. Other measures are better or worse."""

DIFFERENT = ("faster", "slower")
MOST_ROUNDS = 200


class Ratio(Struct, frozen=True, kw_only=True):
    """A ratio with its 95% interval, which a single round does not give."""

    ratio: float
    low: float | None = None
    high: float | None = None
    verdict: Verdict = "undecided"

    @staticmethod
    def judged(ratio: float, interval: tuple[float, float] | None, min_effect: float) -> "Ratio":
        low, high = interval or (None, None)
        return Ratio(ratio=ratio, low=low, high=high, verdict=judge(ratio, interval, min_effect))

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
    """A mean log ratio. `error` is its standard error, None from a single round."""

    mean: float
    error: float | None
    rounds: int
    least_half_width: float = 0.0
    tests: float = 1
    """How many intervals are to hold together with this one."""

    @property
    def ratio(self) -> float:
        return _bounded_exp(self.mean)

    @property
    def half_width(self) -> float | None:
        if self.error is None:
            return None
        return max(critical_value(self.rounds - 1, self.tests) * self.error, self.least_half_width)

    @property
    def interval(self) -> tuple[float, float] | None:
        if (half := self.half_width) is None:
            return None
        return _bounded_exp(self.mean - half), _bounded_exp(self.mean + half)

    def verdict(self, min_effect: float) -> Verdict:
        return judge(self.ratio, self.interval, min_effect)

    def judged(self, min_effect: float) -> Ratio:
        return Ratio.judged(self.ratio, self.interval, min_effect)

    def rounds_needed(self, min_effect: float) -> int | None:
        """Return how many rounds like these would give a verdict, if `MOST_ROUNDS` would."""
        if self.error is None:
            return None
        for rounds in range(self.rounds + 1, MOST_ROUNDS + 1):
            scale = math.sqrt(self.rounds / rounds)
            narrower = Estimate(
                self.mean, self.error * scale, rounds, self.least_half_width * scale
            )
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


def estimate(clusters: Sequence[Cluster], tests: float = 1) -> Estimate:
    """The round is the unit, since a process has a bias that all its samples share.

    A few rounds can agree by luck, so the interval is never narrower than the one that the
    pairs would give if they were independent.
    """
    pairs = sum(cluster.pairs for cluster in clusters)
    total = math.fsum(cluster.total for cluster in clusters)
    if len(clusters) < 2:
        return Estimate(total / pairs, None, 1)
    error = math.sqrt(jackknife_variance([(total - c.total) / (pairs - c.pairs) for c in clusters]))
    least = critical_value(pairs - 1, tests) * paired_spread(clusters) / math.sqrt(pairs)
    return Estimate(total / pairs, error, len(clusters), least, tests)


def paired_spread(clusters: Sequence[Cluster]) -> float:
    """Return the standard deviation of the log ratios, of which there must be two or more."""
    pairs = sum(cluster.pairs for cluster in clusters)
    total = math.fsum(cluster.total for cluster in clusters)
    squares = math.fsum(cluster.squares for cluster in clusters)
    return math.sqrt(max(0.0, squares - total**2 / pairs) / (pairs - 1))


def estimate_of_totals(
    rounds: Sequence[tuple[float, float]], like: Estimate | None = None, tests: float = 1
) -> Estimate:
    """Return the second total over the first, given both for each round.

    Unlike a mean of log ratios, this weighs one stalled request by what it costs. `like` is
    that mean for the same requests, whose guard against rounds that agree by luck then applies.
    """

    def log_ratio(below: float, above: float) -> float:
        return math.log(max(above, 1e-9) / max(below, 1e-9))

    below, above = map(math.fsum, zip(*rounds, strict=True))
    without_each = [log_ratio(below - first, above - second) for first, second in rounds]
    error = math.sqrt(jackknife_variance(without_each)) if len(rounds) > 1 else None
    least, tests = (like.least_half_width, like.tests) if like else (0.0, tests)
    return Estimate(log_ratio(below, above), error, len(rounds), least, tests)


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
