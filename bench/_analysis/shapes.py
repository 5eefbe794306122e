"""How soon a process has met the shapes that new text brings."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

from bench._analysis.stats.ratio import Floats
from bench._api.model import Weights

_SHOWN_REQUESTS = (1, 10, 30, 100, 300, 1000, 3000, 10_000, 100_000)


class ShapeCurve:
    """Treats the corpus as a sample of traffic.

    Up to the sample's size the curve is its exact mean over all orders. Beyond, it decays at
    the rate that the shapes met once and twice imply (Chao and Jost's coverage estimator).
    """

    def __init__(self, lengths: Sequence[int], warmed: Collection[int] = ()) -> None:
        total = len(lengths)
        counts = Counter(length for length in lengths if length not in warmed)
        shapes_met = Counter(counts.values())
        earlier = np.arange(total - 1)
        self._new = np.zeros(total)
        for times, shapes in shapes_met.items():
            # The chance that none of a shape's other sentences is among the first k.
            missed = np.cumprod(np.clip((total - times - earlier) / (total - 1 - earlier), 0, None))
            self._new += shapes * times / total * np.concatenate([[1], missed])
        once, twice = shapes_met[1], shapes_met[2] or 0.5
        self._decay = 1 - 2 * twice / ((total - 1) * once + 2 * twice)
        self._met = np.concatenate([[0], np.cumsum(self._new)])

    def next_is_seen(self, served: int) -> float:
        """Return the chance that new text has an old shape, after this many requests."""
        last = len(self._new) - 1
        return float(1 - self._new[min(served, last)] * self._decay ** max(0, served - last))

    def shapes_met(self, served: ArrayLike) -> Floats:
        """Return how many requests, of this many, are expected to bring a new shape."""
        total = len(self._new)
        beyond = np.maximum(np.subtract(served, total), 0)
        tail = self._new[-1] * self._decay * (1 - self._decay**beyond) / (1 - self._decay)
        return np.asarray(np.interp(served, np.arange(total + 1), self._met) + tail)  # type: ignore[arg-type]

    def seen_share(self, served: ArrayLike) -> Floats:
        """Return the share of all these requests that had an old shape."""
        requests = np.maximum(served, 1e-9)
        return np.asarray(np.clip(1 - self.shapes_met(requests) / requests, 0, 1))


class Point(Struct, frozen=True):
    requests: int
    next_seen: float
    seen_so_far: float
    shapes_met: float
    extrapolated: bool
    next_seen_after_warm_up: float | None = None


class WarmUp(Struct, frozen=True):
    name: str
    sentences: int
    shapes: int
    coverage: float


class Shapes(Struct, frozen=True):
    """As JSON, this is `bench shapes --format json`, which `bench decide --shapes` reads."""

    weights: Weights
    model: str
    corpus: str
    sentences: int
    shapes: int
    curve: list[Point]
    warm_up: WarmUp | None
    lengths: list[int]


def curve_points(lengths: Sequence[int], warmed: Collection[int] | None) -> list[Point]:
    curve = ShapeCurve(lengths)
    warm = None if warmed is None else ShapeCurve(lengths, warmed)
    return [
        Point(
            requests=requests,
            next_seen=curve.next_is_seen(requests),
            seen_so_far=float(curve.seen_share(requests)),
            shapes_met=float(curve.shapes_met(requests)),
            extrapolated=requests >= len(lengths),
            next_seen_after_warm_up=warm.next_is_seen(requests) if warm else None,
        )
        for requests in _SHOWN_REQUESTS
    ]
