"""Where straight lines cross."""

from collections.abc import Sequence
from itertools import combinations


def zero_between(before: float, after: float) -> float:
    """Return how far along the line from `before` to `after` it passes zero, from 0 to 1."""
    return before / (before - after)


def lowest_crossings(lines: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    """Given each line's values at 0 and 1, return the points at which the lowest one changes."""
    found = []
    for (start, end), (other_start, other_end) in combinations(lines, 2):
        if (start - other_start) * (end - other_end) < 0:
            x = zero_between(start - other_start, end - other_end)
            y = start + x * (end - start)
            if all(y <= (a + x * (b - a)) * (1 + 1e-9) for a, b in lines):
                found.append((x, y))
    return sorted(found)
