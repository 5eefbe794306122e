"""How much each run counts: by its noise, and by how far runs differ beyond their noise.

A few rounds can agree by luck. Weighted by its own variance, such a run would overrule a large
one, so a run is believed to be quiet only as far as its rounds and the other runs bear that out.
"""

from dataclasses import dataclass

import numpy as np

from bench._analysis.stats.ratio import Floats
from bench._analysis.stats.student import critical_value
from bench._decide.least_squares import Fit, Table, fit

_DRIFT = 0.02
"""A difference between runs up to this size is believed. A larger one must be shown."""
_LEAST_VARIANCE = 1e-8
_SINGLE_ROUND_DOUBT = 400.0
_Z_5, _Z_99 = -1.645, 2.326


@dataclass(frozen=True)
class Weighting:
    noise: Floats
    """The variance that is assumed for each log cost. It is never below the measured one."""
    excess: Floats
    """How much of that is not the measured one."""
    between_runs: float
    """The variance of a backend's true log cost from run to run."""


def weigh(table: Table) -> Weighting:
    measured = table.spread([run.variances() for run in table.runs])
    degrees = table.degrees[:, None]
    noise = _with_floor(table, np.maximum(measured, table.least_variances))
    # This fit only finds who disagrees, so it leans on the runs that know their noise best.
    doubt = [
        (critical_value(run.degrees) / 2) ** 2 if run.degrees else _SINGLE_ROUND_DOUBT
        for run in table.runs
    ]
    residuals = fit(table, noise * np.array(doubt)[:, None]).residuals
    backends = table.present.sum(axis=1, keepdims=True)
    squares = residuals**2 * backends / (backends - 1)
    if not degrees.all():
        noise = np.where(degrees, noise, np.maximum(noise, _scatter(table, squares)))
    if _runs_differ(table, noise):
        between_runs = _paule_mandel(table, noise)
    else:  # A run's distance from the others is then one more sample of its noise.
        noise = np.maximum(noise, (degrees * measured + squares) / (degrees + 1))
        between_runs = min(_paule_mandel(table, noise), _DRIFT**2)
    return Weighting(noise, noise - measured, between_runs)


def _with_floor(table: Table, measured: Floats) -> Floats:
    """Raise each variance to what is typical of its run's size, as far as its rounds allow."""
    rounds = table.rounds
    requests = np.array([run.requests for run in table.runs])
    degrees = np.maximum(table.degrees, 1)
    of_run = measured.sum(axis=1) / table.present.sum(axis=1) / _chi_square(degrees, 0)
    typical = np.maximum(
        _weighted_median(of_run * rounds, table.degrees) / rounds,
        _weighted_median(of_run * requests, table.degrees) / requests,
    )
    plausible = measured / _chi_square(degrees, _Z_5)[:, None]
    plausible[degrees == 1] = np.inf
    floor = np.clip(np.minimum(typical[:, None], plausible), _LEAST_VARIANCE, None)
    return np.asarray(np.maximum(measured, floor))


def _scatter(table: Table, squares: Floats) -> float:
    """Return the variance of runs of one round, which only their scatter can show."""
    single = table.degrees == 0
    costs = table.present[single].sum()
    ratios = costs - single.sum()
    return float(squares[single].sum() / costs * ratios / min(ratios, table.spare))


def _runs_differ(table: Table, noise: Floats) -> bool:
    """Cochran's Q at 1%, with each run's term shrunk from Student's t to a normal deviate."""
    found = fit(table, noise)
    terms = (found.weights * found.residuals**2).sum(axis=1)
    degrees = np.maximum(table.degrees * (table.present.sum(axis=1) - 1), 0.5)
    q = ((degrees - 0.5) * np.log1p(terms / degrees)).sum()
    return bool(q > table.spare * _chi_square(np.array(table.spare), _Z_99))


def _paule_mandel(table: Table, noise: Floats) -> float:
    """Return the variance that, added to all, makes the residuals as large as expected."""
    variance = 0.0
    for _ in range(8):
        found = fit(table, noise + variance)
        if (ratio := _squares(found, 1) / table.spare) < 1.01:
            break
        variance += (ratio - 1) * _squares(found, 1) / _squares(found, 2)  # Newton's step on 1/Q.
    return variance


def _squares(found: Fit, power: int) -> float:
    return float((found.weights**power * found.residuals**2).sum())


def _chi_square(degrees: Floats, z: float) -> Floats:
    """Return a quantile of chi-square over its degrees of freedom (Wilson and Hilferty)."""
    variance = 2 / (9 * degrees)
    return np.asarray((1 - variance + z * np.sqrt(variance)) ** 3)


def _weighted_median(values: Floats, weights: Floats) -> float:
    order = np.argsort(values)
    running = np.cumsum(weights[order])
    return float(values[order][np.searchsorted(running, running[-1] / 2)])
