"""A straight line that a few wild points do not move."""

from dataclasses import dataclass

import numpy as np

from bench._analysis.stats.ratio import Floats

_MOST_POINTS = 100
"""The slopes grow with the square of the points, so a long run is thinned to this many."""


@dataclass(frozen=True)
class Line:
    intercept: float
    slope: float

    @classmethod
    def through(cls, xs: Floats, ys: Floats, slopes: tuple[float, float] | None = None) -> "Line":
        """Theil and Sen's fit: the median slope between pairs of points, kept within `slopes`."""
        step = -(-len(xs) // _MOST_POINTS)
        runs, rises = (np.subtract.outer(values[::step], values[::step]) for values in (xs, ys))
        apart = runs > 0
        slope = float(np.median(rises[apart] / runs[apart])) if apart.any() else 0.0
        if slopes:
            slope = float(np.clip(slope, *slopes))
        return cls(float(np.median(ys - slope * xs)), slope)

    def at(self, xs: Floats) -> Floats:
        return self.intercept + self.slope * xs
