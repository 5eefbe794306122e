"""Paired ratios, their intervals and their verdicts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bench._analysis.student import critical_value

Verdict = Literal["faster", "slower", "same", "undecided"]

MOST_ROUNDS = 200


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

    @property
    def ratio(self) -> float:
        return _bounded_exp(self.mean)

    @property
    def interval(self) -> tuple[float, float] | None:
        if self.error is None:
            return None
        half = max(critical_value(self.rounds - 1) * self.error, self.least_half_width)
        return _bounded_exp(self.mean - half), _bounded_exp(self.mean + half)

    def verdict(self, min_effect: float) -> Verdict:
        return judge(self.ratio, self.interval, min_effect)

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


def estimate(clusters: Sequence[Cluster]) -> Estimate:
    """The round is the unit, since a process has a bias that all its samples share.

    A few rounds can agree by luck, so the interval is never narrower than the one that the
    pairs would give if they were independent.
    """
    pairs = sum(cluster.pairs for cluster in clusters)
    total = math.fsum(cluster.total for cluster in clusters)
    if len(clusters) < 2:
        return Estimate(total / pairs, None, 1)
    error = jackknife_error([(total - c.total) / (pairs - c.pairs) for c in clusters])
    least = critical_value(pairs - 1) * paired_spread(clusters) / math.sqrt(pairs)
    return Estimate(total / pairs, error, len(clusters), least)


def paired_spread(clusters: Sequence[Cluster]) -> float:
    """Return the standard deviation of the log ratios, of which there must be two or more."""
    pairs = sum(cluster.pairs for cluster in clusters)
    total = math.fsum(cluster.total for cluster in clusters)
    squares = math.fsum(cluster.squares for cluster in clusters)
    return math.sqrt(max(0.0, squares - total**2 / pairs) / (pairs - 1))


def jackknife_error(without_each: Sequence[float]) -> float:
    """Return a standard error, given the estimate with each round left out in turn.

    For a mean over equal rounds it is the usual one; unlike that, it suits unequal rounds too.
    """
    count = len(without_each)
    centre = math.fsum(without_each) / count
    return math.sqrt((count - 1) / count * math.fsum((x - centre) ** 2 for x in without_each))


def _bounded_exp(log: float) -> float:
    return math.exp(max(-700.0, min(700.0, log)))
