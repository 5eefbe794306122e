"""The cost of one backend over another's. Each ratio is formed within one run, then averaged."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench._analysis.stats.ratio import Floats, Verdict, jackknife_variance, judge
from bench._analysis.stats.student import critical_value
from bench._decide.traffic import NOVEL_MEAN, REVISIT_MEAN, SEEN_SHAPE_MEAN, START_MEAN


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
    found = [_in_one_run(above, below, weights) for above, below in priced(runs, weights)]
    if not found:
        return None
    pooled = average(found)
    if len(found) == 1:
        return pooled
    # The interval is for these runs. But where they really contradict one another, or none has
    # an interval, the run is the unit.
    means = np.array([run.mean for run in found])
    scatter = means.var(axis=0, ddof=1) / len(found)
    if not pooled.degrees:
        return LogRatios(pooled.mean, scatter, len(found) - 1)
    contradict = (means.min(axis=0) < 0) & (means.max(axis=0) > 0) & (scatter > 3 * pooled.variance)
    widened = scatter * (critical_value(len(found) - 1) / critical_value(pooled.degrees)) ** 2
    variance = np.where(contradict, np.maximum(widened, pooled.variance), pooled.variance)
    return LogRatios(pooled.mean, variance, pooled.degrees)


def priced(runs: Sequence[tuple[Floats, Floats]], weights: Floats) -> list[tuple[Floats, Floats]]:
    """Keep the runs that measured all that the mix needs.

    Without seen-shape samples, assume that every new sentence pays the full per-shape cost.
    """
    if not has_seen_shapes(runs):
        unfaded = [START_MEAN, NOVEL_MEAN, NOVEL_MEAN, REVISIT_MEAN]
        runs = [(above[:, unfaded], below[:, unfaded]) for above, below in runs]
    needed = weights.any(axis=1)
    return [run for run in runs if not np.isnan((run[0][0] + run[1][0])[needed]).any()]


def has_seen_shapes(runs: Sequence[tuple[Floats, Floats]]) -> bool:
    return not all(
        np.isnan(above[0, SEEN_SHAPE_MEAN] + below[0, SEEN_SHAPE_MEAN]) for above, below in runs
    )


def average(parts: Sequence[LogRatios]) -> LogRatios:
    """Each part counts once. One without an interval is taken to be as noisy as the others."""
    mean, known = np.mean([part.mean for part in parts], axis=0), [p for p in parts if p.degrees]
    if not known:
        return LogRatios(mean, np.zeros_like(mean), 0)
    variances = np.array([part.variance for part in known])
    sizes = variances.mean(axis=1) + 1e-30
    # Satterthwaite: a noisy run with few rounds is not rescued by a quiet one with many.
    degrees = sizes.sum() ** 2 / (sizes**2 / [part.degrees for part in known]).sum()
    return LogRatios(mean, variances.mean(axis=0) / len(parts), max(1, int(degrees + 1e-6)))


def _in_one_run(above: Floats, below: Floats, weights: Floats) -> LogRatios:
    def log_cost(means: Floats) -> Floats:
        return np.log(np.maximum(np.where(np.isnan(means), 0, means) @ weights, 1e-12))

    ratios = log_cost(above) - log_cost(below)
    whole, without_each = ratios[0], ratios[1:]
    return LogRatios(whole, jackknife_variance(without_each), len(without_each) - 1)
