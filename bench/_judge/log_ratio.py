"""One backend's cost over another's, and what is asked of anything that knows such ratios."""

import math
from dataclasses import dataclass
from typing import Protocol

from bench._analysis.stats.ratio import Verdict, judge
from bench._analysis.stats.student import critical_value


@dataclass(frozen=True)
class LogRatio:
    mean: float
    degrees: int = 0
    """With no degrees of freedom there is no interval."""
    below: float = 0.0
    above: float = 0.0
    """How far the 95% interval reaches on each side of the mean."""

    @property
    def ratio(self) -> float:
        return _exp(self.mean)

    @property
    def interval(self) -> tuple[float, float] | None:
        if not self.degrees:
            return None
        return _exp(self.mean - self.below), _exp(self.mean + self.above)

    @property
    def error(self) -> float:
        """The standard error that would give the wider side of the interval."""
        return max(self.below, self.above) / critical_value(self.degrees) if self.degrees else 0.0

    def verdict(self, min_effect: float) -> Verdict:
        return judge(self.ratio, self.interval, min_effect)


class Ratios(Protocol):
    def ratio(self, first: str, second: str, tests: float = 1) -> LogRatio | None:
        """Return the first's cost over the second's, if any runs link the two.

        The interval is wide enough for that many `tests` to hold together.
        """

    def linked(self, name: str) -> list[str]:
        """Return this backend and all that have a ratio with it, the cheaper ones first."""


def _exp(log: float) -> float:
    return math.exp(max(-700.0, min(700.0, log)))
