"""Where along a range of traffic mixes two backends cost the same."""

import numpy as np
from msgspec import Struct

from bench._analysis.stats.crossings import zero_between
from bench._analysis.stats.ratio import Floats
from bench._decide.prices import Sweep

REPEAT_RATES = np.linspace(0, 1, 201)
LIFETIMES = np.geomspace(1, 1e7, 211)


class Crossing(Struct, frozen=True):
    at: float
    low: float | None
    high: float | None
    """The range in which neither is shown to be cheaper. None from a single round."""
    cheaper_above: str
    is_shown: bool = False
    """Whether each of the two is shown to be the cheaper one on its side."""


def find_crossings(axis: Floats, sweep: Sweep, first: str, second: str) -> list[Crossing]:
    if (ratios := sweep.ratios(first, second)) is None:
        return []
    mean, half = ratios
    crossings = []
    for index in np.flatnonzero((mean[:-1] < 0) != (mean[1:] < 0)).tolist():
        sign = 1 if mean[index] < 0 else -1
        at, cheaper_above = _root(axis, mean, index), second if sign > 0 else first
        if half is None:
            crossings.append(Crossing(at, None, None, cheaper_above))
            continue
        clear_below = np.flatnonzero((sign * mean + half)[: index + 1] < 0)
        clear_above = np.flatnonzero((sign * mean - half)[index + 1 :] > 0) + index
        low = _root(axis, sign * mean + half, clear_below[-1]) if clear_below.size else axis[0]
        high = _root(axis, sign * mean - half, clear_above[0]) if clear_above.size else axis[-1]
        is_shown = bool(clear_below.size and clear_above.size)
        crossings.append(Crossing(at, float(low), float(high), cheaper_above, is_shown))
    return crossings


def _root(axis: Floats, values: Floats, index: int) -> float:
    share = zero_between(values[index], values[index + 1])
    return float(axis[index] + (axis[index + 1] - axis[index]) * share)
