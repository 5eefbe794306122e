"""Per-shape costs: which backends have one, and how many shapes their caches are known to hold."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bench._analysis.shapes import ShapeCurve
from bench._analysis.stats.ratio import Estimate, Floats
from bench._decide.network import Network
from bench._decide.observation import Observation
from bench._decide.run_costs import RunCosts
from bench._judge.traffic import NOVEL_MEAN, SEEN_SHAPE_MEAN
from bench._record.scenarios import NOVEL, SEEN_SHAPE

_PLAIN_GAIN = 2 / 3
"""A seen shape that looks this much cheaper counts, even from too few rounds for a verdict."""
_SERVED = np.geomspace(1, 1e9, 181)


@dataclass(frozen=True)
class ShapeCache:
    gain: Estimate
    """A seen shape's cost over a new one's."""
    new_ms: float
    at_least: int
    at_most: float
    """How many shapes it holds. Infinite if no run saw it forget one."""
    probed_s: float
    """The longest `--shape-cache` of any run."""
    can_learn_more: bool
    """Whether a longer one would narrow the size down."""


def find_cache(name: str, runs: Sequence[RunCosts], min_effect: float) -> ShapeCache | None:
    """Return None unless a seen shape is cheaper for this backend than a new one."""
    own = [run for run in runs if name in run.means]
    measured = [run for run in own if not np.isnan(run.means[name][0, SEEN_SHAPE_MEAN])]
    gains = [_gain(run, name) for run in measured]
    gain = Network(gains).ratio(SEEN_SHAPE, NOVEL) if gains else None
    if gain is None or (gain.verdict(min_effect) != "faster" and gain.ratio > _PLAIN_GAIN):
        return None
    # A round that had more shapes than the cache holds shows no gain, and proves nothing.
    held = [
        run.run.shapes_in_a_round
        for run, found in zip(measured, gains, strict=True)
        if found.ratio(SEEN_SHAPE, NOVEL).ratio <= (1 + gain.ratio) / 2
    ]
    probed = [found for run in own if (found := run.variants[name].shape_cache)]
    at_most = min((found.at_most for found in probed if found.at_most), default=math.inf)
    at_least = max([*held, *(found.at_least or 0 for found in probed)], default=0)
    can_learn_more = all(found.could_try_more for found in probed)
    probed_s = max((found.seconds for found in probed), default=0)
    new_ms = max(float(run.means[name][0, NOVEL_MEAN]) for run in own)
    return ShapeCache(gain, new_ms, int(min(at_least, at_most)), at_most, probed_s, can_learn_more)


def cached_share(curve: ShapeCurve, served: ArrayLike, capacity: float) -> Floats:
    """Return the share of these new sentences whose shape is in a cache of this capacity.

    Once it is full, it holds the shapes of as many of the latest requests as it took to fill it
    (Che's approximation for a cache that drops what was least recently used).
    """
    met = curve.shapes_met(_SERVED)
    if capacity >= met[-1]:
        return curve.seen_share(served)
    window, requests = np.interp(capacity, met, _SERVED), np.maximum(served, 1e-9)
    filling = np.minimum(requests, window)
    later_hits = (requests - filling) * curve.next_is_seen(int(window))
    return np.asarray((filling * curve.seen_share(filling) + later_hits) / requests)


def _gain(run: RunCosts, name: str) -> Observation:
    logs = np.log(np.maximum(run.means[name][:, [SEEN_SHAPE_MEAN, NOVEL_MEAN]], 1e-12))
    return Observation.of_jackknife((SEEN_SHAPE, NOVEL), logs, run.requests, np.zeros(2))
