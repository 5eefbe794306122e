"""What a traffic mix costs, as weights on four measured means."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

from bench._analysis.stats.ratio import Floats
from bench._digest.digest import ANCHOR, Tally
from bench._record.scenarios import COLD, NOVEL, REPEAT, REVISIT, SEEN_SHAPE

TIME = "time"
START_MEAN, NOVEL_MEAN, SEEN_SHAPE_MEAN, REVISIT_MEAN = range(4)
_TALLIED = (COLD, NOVEL, REVISIT, SEEN_SHAPE, ANCHOR, REPEAT)
NOTABLE_GAIN = 1.25
"""A backend whose repeats are this much quicker than new sentences keeps something."""


class Traffic(Struct, frozen=True):
    repeat_rate: float = 0.0
    requests: int = 1000
    """In the life of one process."""
    max_memory_bytes: int | None = None
    min_effect: float = 0.03
    allow_differs: bool = False
    allow_same_words: bool = False
    awaits_words: bool = False
    """In a search, words are checked only at its end. Until then they are taken to be right."""
    by: str = TIME
    """What a request costs: its whole time, or one of the times that a listener hears."""

    @property
    def new_sentences(self) -> float:
        return self.requests * (1 - self.repeat_rate)


def mix(
    repeat_rate: ArrayLike, requests: ArrayLike, cached: ArrayLike, forgotten: float = 0.0
) -> Floats:
    """Return weights, a column for each mix, that turn the four means into cost per request.

    `cached` is the share of new sentences whose shape is in the backend's cache, and
    `forgotten` the share of repeats whose shape is not.
    """
    repeats, life, hits = np.broadcast_arrays(np.atleast_1d(repeat_rate), requests, cached)
    fresh, lost = 1 - repeats, repeats * forgotten
    return np.array([1 / life, fresh * (1 - hits) + lost, fresh * hits, repeats - lost])


def mean_costs(rounds: Sequence[dict[str, Tally]]) -> Floats:
    """Return the four means in ms: over all rounds, then with each round left out in turn.

    A scenario that was not measured is NaN.
    """
    tallies = np.array(
        [
            [(t.n, t.total_ms) if (t := r.get(name)) else (0, 0) for name in _TALLIED]
            for r in rounds
        ],
        dtype=float,
    )
    total = tallies.sum(axis=0)
    sums = np.concatenate([total[None], total - tallies])
    # Where only the round left out had samples, the overall mean stands in.
    sums = np.where(sums[..., :1] > 0, sums, total)
    with np.errstate(invalid="ignore", divide="ignore"):
        cold, novel, revisit, twins, anchors, repeat = (sums[..., 1] / sums[..., 0]).T
    if np.isnan(revisit[0]) and novel[0] < NOTABLE_GAIN * repeat[0]:
        revisit = repeat  # It keeps nothing, so it has nothing to forget.
    # Twins are mostly short sentences, so they give only what new text adds to a revisit.
    seen = np.maximum(revisit + twins - anchors, 0)
    return np.stack([np.nan_to_num(cold), novel, seen, revisit], axis=1)
