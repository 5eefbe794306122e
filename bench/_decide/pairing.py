"""The cost of one backend over another's. Each ratio is formed within one run, then averaged."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench._analysis.ratio import Verdict, judge
from bench._analysis.shapes import Floats
from bench._analysis.student import critical_value
from bench._decide.traffic import REVISIT


@dataclass(frozen=True)
class LogRatios:
    """One for each traffic mix. With no degrees of freedom there is no interval."""

    mean: Floats
    variance: Floats
    degrees: int

    @property
    def half_width(self) -> Floats | None:
        return critical_value(self.degrees) * np.sqrt(self.variance) if self.degrees else None

    @property
    def ratio(self) -> float:
        """For the first mix, like `interval` and `verdict`."""
        return float(np.exp(self.mean[0]))

    @property
    def interval(self) -> tuple[float, float] | None:
        if (half := self.half_width) is None:
            return None
        low, high = np.exp(np.clip(self.mean[0] + np.array([-half[0], half[0]]), -700, 700))
        return float(low), float(high)

    def verdict(self, min_effect: float) -> Verdict:
        return judge(self.ratio, self.interval, min_effect)

    def inverse(self) -> "LogRatios":
        return LogRatios(-self.mean, self.variance, self.degrees)


def cost_ratios(runs: Sequence[tuple[Floats, Floats]], weights: Floats) -> LogRatios | None:
    """Given two backends' `mean_costs` in each run, return the first's cost over the second's."""
    needs_revisit = weights[REVISIT].any()
    found = [
        _in_one_run(above, below, weights)
        for above, below in runs
        if not (needs_revisit and np.isnan(above[0, REVISIT] + below[0, REVISIT]))
    ]
    if not found:
        return None
    pooled = average(found)
    if len(found) == 1:
        return pooled
    # Runs on like hardware should agree. Where they do not, their scatter sets the interval.
    scatter = np.var([run.mean for run in found], axis=0, ddof=1) / len(found)
    return LogRatios(
        pooled.mean, np.maximum(pooled.variance, scatter), max(pooled.degrees, len(found) - 1)
    )


def average(parts: Sequence[LogRatios]) -> LogRatios:
    """Each part counts once. One without an interval is taken to be as noisy as the others."""
    known = [part.variance for part in parts if part.degrees] or [parts[0].variance]
    return LogRatios(
        np.mean([part.mean for part in parts], axis=0),
        np.mean(known, axis=0) / len(parts),
        sum(part.degrees for part in parts),
    )


def _in_one_run(above: Floats, below: Floats, weights: Floats) -> LogRatios:
    def log_cost(means: Floats) -> Floats:
        return np.log(np.maximum(np.where(np.isnan(means), 0, means) @ weights, 1e-12))

    ratios = log_cost(above) - log_cost(below)
    rounds = len(ratios) - 1
    return LogRatios(ratios[0], (rounds - 1) * ratios[1:].var(axis=0), rounds - 1)  # Jackknife.
