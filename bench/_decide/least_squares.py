"""Fits log cost = the run's pace + the backend's effect. Rows are runs and columns backends."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench._analysis.stats.ratio import Floats
from bench._decide.observation import Observation


class Table:
    """The runs' log costs side by side. A backend that a run lacks has no weight in it."""

    def __init__(self, runs: Sequence[Observation]) -> None:
        self.runs = runs
        names = dict.fromkeys(name for run in runs for name in run.names)
        self.column_of = {name: column for column, name in enumerate(names)}
        self.columns = [[self.column_of[name] for name in run.names] for run in runs]
        self.present = self.spread([np.ones(len(run.names)) for run in runs])
        self.logs = self.spread([run.logs for run in runs])
        self.least_variances = self.spread([run.least_errors**2 / 2 for run in runs])
        self.bounded_errors = self.spread([run.bounded_errors for run in runs])
        self.degrees = np.array([run.degrees for run in runs], dtype=float)
        self.rounds = self.degrees + 1
        # Backends have the same number here if a chain of runs links them.
        self.sets = np.arange(len(names))
        for columns in self.columns:
            for other in set(self.sets[columns].tolist()):
                self.sets[self.sets == other] = self.sets[columns[0]]
        effects = len(names) - len(set(self.sets.tolist()))
        # How many more ratios were measured than are needed to link the backends.
        self.spare = int(self.present.sum()) - len(runs) - effects

    def spread(self, by_run: Sequence[Floats]) -> Floats:
        """Put each run's values into the columns of its backends."""
        table = np.zeros((len(self.runs), len(self.column_of)))
        for row, columns, values in zip(table, self.columns, by_run, strict=True):
            row[columns] = values
        return table


@dataclass(frozen=True)
class Fit:
    weights: Floats
    inverse: Floats
    """Of the normal equations."""
    effects: Floats
    residuals: Floats

    def coefficients(self, above: int, below: int) -> Floats:
        """Return what each log cost is multiplied by, in the difference of two effects."""
        return self.weights * _centred(self.inverse[above] - self.inverse[below], self.weights)


def fit(table: Table, variances: Floats | float) -> Fit:
    weights = table.present / variances
    totals = weights.sum(axis=0)
    normal = np.diag(totals) - (weights / weights.sum(axis=1, keepdims=True)).T @ weights
    # Only differences are determined, so each set is pinned at its most heavily weighted backend.
    pinned = list({table.sets[column]: column for column in np.argsort(totals)}.values())
    normal[pinned, pinned] += totals[pinned]
    inverse = np.linalg.inv(normal)
    effects = inverse @ (weights * _centred(table.logs, weights)).sum(axis=0)
    return Fit(weights, inverse, effects, table.present * _centred(table.logs - effects, weights))


def _centred(values: Floats, weights: Floats) -> Floats:
    means = (values * weights).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
    return np.asarray(values - means)
