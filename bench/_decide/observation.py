"""What one run says of the costs of its backends."""

import math
from dataclasses import dataclass

import numpy as np

from bench._analysis.stats.error_rate import ALPHA
from bench._analysis.stats.ratio import Estimate, Floats
from bench._analysis.stats.student import critical_value


@dataclass(frozen=True)
class Observation:
    names: tuple[str, ...]
    logs: Floats
    """The log cost of each backend. Only differences mean anything outside this run."""
    deviations: Floats
    """A row for each round, scaled so that the squares of `deviations @ c` add up to the
    variance of `logs @ c`."""
    degrees: int
    requests: int
    """How many were timed for each backend."""
    least_errors: Floats
    """For each backend, the standard error that a ratio would have if its requests were
    independent. Rounds can agree by luck, so no interval is narrower than these allow."""
    bounded_errors: Floats
    """For each backend, that of its ratio to the baseline if a process's bias is bounded. It is
    zero for the baseline, and infinite where there is none."""

    @classmethod
    def of_jackknife(
        cls, names: tuple[str, ...], logs: Floats, requests: int, least_errors: Floats
    ) -> "Observation":
        """`logs` has a row for the whole run, and then one with each round left out."""
        deviations = jackknife_deviations(logs[1:])
        unbounded = np.full(len(names), np.inf)
        return cls(names, logs[0], deviations, len(logs) - 2, requests, least_errors, unbounded)

    @classmethod
    def of_ratio(cls, found: Estimate, first: str, second: str) -> "Observation":
        logs, deviations = np.array([found.mean, 0]), np.array([[found.error, 0]])
        errors = np.zeros(2), np.array([found.bounded_error, 0])
        return cls((first, second), logs, deviations, found.degrees, found.degrees + 1, *errors)

    def ratio(self, first: str, second: str, alpha: float = ALPHA) -> Estimate:
        above, below = self.names.index(first), self.names.index(second)
        mean = float(self.logs[above] - self.logs[below])
        bounded = float(self.bounded_errors[[above, below]].max()) or math.inf
        error = math.hypot(*(self.deviations[:, above] - self.deviations[:, below]).tolist())
        # The first backend's requests were paired with each other's, so those errors are exact.
        least = min(self.least_errors[column] for column in (above, below) if column)
        half = critical_value(max(1, self.requests - 1), alpha) * float(least)
        return Estimate.of(mean, error, self.degrees, alpha, half).bounded(bounded, alpha)

    def variances(self) -> Floats:
        """Return each backend's own noise, without what a round did to all of them alike.

        Medians keep a backend that stalls from making the others look noisy.
        """
        count = len(self.names)
        own = self.deviations - _median(self.deviations)[:, None]
        variances = (own**2).sum(axis=0) * count / (count - 1)
        return np.asarray(np.maximum(variances, _median(variances)))


def jackknife_deviations(without_each: Floats) -> Floats:
    rounds = len(without_each)
    centred = without_each - without_each.sum(axis=0) / rounds
    return np.asarray(centred * math.sqrt((rounds - 1) / rounds))


def _median(values: Floats) -> Floats:
    """Along the last axis. On arrays this small, it is ten times as quick as NumPy's."""
    ordered, count = np.sort(values), values.shape[-1]
    return np.asarray((ordered[..., (count - 1) // 2] + ordered[..., count // 2]) / 2)
