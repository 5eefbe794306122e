"""The requests that show how many shapes a backend's cache holds.

It speaks new shapes for as long as there is time, and then goes back through them, newest first.
Each revisit is then further back than the last, and none can evict what a nearer one needs.
"""

import math
from collections.abc import Callable, Iterator, Sequence

from bench._plan.turns import Request
from bench._record.scenarios import PROBE_NEW, PROBE_REPEAT, PROBE_REVISIT

_STEP = 1.25


def probe_requests(
    sentences: Sequence[str], seconds: float, clock: Callable[[], float]
) -> Iterator[Request]:
    """Each request must be made before the next is asked for, since the clock decides."""
    began, spoken = clock(), 0
    for spoken, sentence in enumerate(sentences, 1):
        yield Request(PROBE_NEW, sentence)
        # At worst a revisit and its repeat each cost as much as a new shape.
        if (clock() - began) / spoken * requests_for(spoken + 1) > seconds:
            break
    for distance in _distances(spoken):
        if clock() - began > seconds:
            return
        yield Request(PROBE_REVISIT, sentences[spoken - 1 - distance])
        yield Request(PROBE_REPEAT, sentences[spoken - 1 - distance])


def requests_for(shapes: int) -> int:
    """Return how many requests it takes to try a cache with this many shapes."""
    return shapes + 2 * len(_distances(shapes))


def _distances(spoken: int) -> list[int]:
    """Return how many other shapes lie before each revisit, up to all of them."""
    if spoken < 3:
        return []
    steps = range(1 + int(math.log((spoken - 1) / 2, _STEP)))
    return sorted({round((spoken - 1) / _STEP**step) for step in steps})
