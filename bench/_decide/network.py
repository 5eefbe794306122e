"""Chains runs through the backends that they share: a network meta-analysis of log costs."""

import math
from collections.abc import Sequence

import numpy as np

from bench._analysis.stats.error_rate import ALPHA, among
from bench._analysis.stats.ratio import Estimate, Floats
from bench._analysis.stats.student import critical_value
from bench._decide.least_squares import Table, fit
from bench._decide.observation import Observation, jackknife_deviations
from bench._decide.weighting import Weighting, weigh

_ROUNDING = 1e-5
_POOLING_MARGIN = 0.3
"""The weights are estimates too, so an interval is wider by up to this share, as more runs share
it. With it, `scripts/simulate_decisions.py` finds under 5% of false winners."""
_LIKE_RUNS = 0.02
"""In an average, parts that are known to within about this much count the same."""


class Network:
    """For two backends that share only one run, the ratio and its interval are that run's."""

    def __init__(self, runs: Sequence[Observation], *, is_average: bool = False) -> None:
        """The runs are a sample of possible runs, unless it `is_average` of just these."""
        self.runs = runs
        self._is_average = is_average
        self._table = table = Table(runs)
        none = np.zeros_like(table.present)
        self._weighting = weigh(table) if table.spare else Weighting(none + 1, none, 0.0)
        between_runs = max(self._weighting.between_runs, _LIKE_RUNS**2 if is_average else 0)
        self._fit = fit(table, self._weighting.noise + between_runs)
        self._run_of_row = np.repeat(range(len(runs)), [len(run.deviations) for run in runs])
        self._deviations = np.zeros((len(self._run_of_row), len(table.column_of)))
        for index, run in enumerate(runs):
            first = np.searchsorted(self._run_of_row, index)
            rows = slice(first, first + len(run.deviations))
            self._deviations[rows, table.columns[index]] = run.deviations
        self._requests = sum(run.requests for run in runs)
        self._sets: dict[int, list[str]] = {}
        for name in sorted(table.column_of, key=lambda n: self._fit.effects[table.column_of[n]]):
            self._sets.setdefault(table.sets[table.column_of[name]], []).append(name)
        self._known: dict[tuple[str, str, float], Estimate] = {}

    def linked(self, name: str) -> list[str]:
        column = self._table.column_of.get(name)
        return [name] if column is None else self._sets[self._table.sets[column]]

    def ratio(
        self, first: str, second: str, rivals: int = 1, alpha: float = ALPHA
    ) -> Estimate | None:
        if first == second or second not in self.linked(first):
            return None
        if (key := (first, second, among(alpha, rivals))) not in self._known:
            self._known[key] = self._estimate(*key)
        return self._known[key]

    def along(
        self, first: str, second: str, logs: Sequence[Floats]
    ) -> tuple[Floats, Floats | None]:
        """Return the log ratio and its half-width for many traffic mixes, with the same weights.

        For each run, `logs` is indexed by jackknife row, backend and mix.
        """
        coefficients = self._coefficients(first, second)
        parts = [
            row[columns] @ of_run
            for row, columns, of_run in zip(coefficients, self._table.columns, logs, strict=True)
        ]
        mean = np.sum([part[0] for part in parts], axis=0)
        found = self.ratio(first, second)
        if found is None or not found.interval:
            return mean, None
        if not found.degrees:
            return mean, np.full_like(mean, found.bound)
        measured = np.sum([(jackknife_deviations(p[1:]) ** 2).sum(axis=0) for p in parts], axis=0)
        allowance = max(0.0, found.error**2 - self._measured(coefficients).sum())
        halves = critical_value(found.degrees) * np.sqrt(measured + allowance)
        return mean, np.minimum(halves, found.bound)

    def _coefficients(self, first: str, second: str) -> Floats:
        column_of = self._table.column_of
        return self._fit.coefficients(column_of[first], column_of[second])

    def _measured(self, coefficients: Floats) -> Floats:
        """Return each run's part of the variance, by the jackknife over its rounds."""
        deviations = (self._deviations * coefficients[self._run_of_row]).sum(axis=1)
        return np.bincount(self._run_of_row, deviations**2).astype(float)

    def _estimate(self, first: str, second: str, alpha: float) -> Estimate:
        if len(self.runs) == 1:
            return self.runs[0].ratio(first, second, alpha)
        coefficients = self._coefficients(first, second)
        found = self._by_rounds(coefficients, alpha)
        return found.bounded(self._bounded_error(coefficients), alpha)

    def _bounded_error(self, coefficients: Floats) -> float:
        """Runs that scatter by more than their bounds allow overrule those."""
        sizes, weighting = np.abs(coefficients), self._weighting
        errors = np.where(sizes > _ROUNDING, self._table.bounded_errors, 0).max(axis=1)
        assumed = float(((sizes.sum(axis=1) / 2 * errors) ** 2).sum())
        # Twice the squares are what the residuals of two runs give, and more than those of many.
        scatter = 2 * ((coefficients * self._fit.residuals).sum(axis=1) ** 2).sum()
        seen = max(scatter, weighting.between_runs * (coefficients**2).sum())
        return math.sqrt(max(assumed, 0 if self._is_average else seen)) if assumed else math.inf

    def _by_rounds(self, coefficients: Floats, alpha: float) -> Estimate:
        table, weighting = self._table, self._weighting
        mean = float((coefficients * table.logs).sum())
        # A share of 1 means that every chain between the two passes through that run.
        shares = np.abs(coefficients).sum(axis=1) / 2
        checked, is_single = np.maximum(1 - shares, 0), table.degrees == 0
        if (is_single & (checked < _ROUNDING)).any():
            return Estimate(mean)
        # A lucky variance misleads only as far as it took weight from other runs.
        excess = (coefficients**2 * weighting.excess).sum(axis=1)
        within = self._measured(coefficients) + excess * np.where(is_single, 1, checked)
        margin = (1 + _POOLING_MARGIN * (shares @ checked) / shares.sum()) ** 2
        degrees = np.where(is_single, checked, table.degrees)
        pooled, half = _satterthwaite(margin * within, degrees, alpha)
        least = math.sqrt((coefficients**2 * table.least_variances).sum())
        half = max(half, critical_value(self._requests - 1, alpha) * least)
        if not pooled:
            return Estimate(mean)
        if self._is_average or not weighting.between_runs:
            return Estimate(mean, pooled, half, half)

        between = weighting.between_runs * (coefficients**2).sum(axis=1)
        _, wider = _satterthwaite(
            margin * np.append(within, between), np.append(degrees, checked), alpha
        )
        # Two or three runs say little of how runs vary, and would leave even a tenfold gain
        # undecided. So the interval reaches no further than the outermost run would take it.
        own_part = self._fit.residuals * self._fit.weights * weighting.between_runs
        counts = shares > _ROUNDING
        offsets = (coefficients * own_part).sum(axis=1)[counts] / shares[counts]
        below, above = (
            max(half, min(wider, half + float(reach))) for reach in (-offsets.min(), offsets.max())
        )
        return Estimate(mean, pooled, below, above)


def _satterthwaite(variances: Floats, degrees: Floats, alpha: float) -> tuple[int, float]:
    """Return the degrees of freedom of a sum of variances, and the half-width that it gives."""
    total = variances.sum()
    if not total:
        return max(1, int(degrees.sum())), 0.0
    pooled = int(1 / ((variances / total) ** 2 / np.maximum(degrees, 1e-9)).sum() + 0.1)
    return pooled, critical_value(pooled, alpha) * math.sqrt(total) if pooled else math.inf
