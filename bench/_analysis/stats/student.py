"""Student's t. SciPy has it, but would take longer to import than a report takes to print."""

import math
from functools import cache

_LARGEST_EXACT = 200
_NORMAL_95 = 1.959963984540054


@cache
def critical_value(degrees: int) -> float:
    """Return the half-width, in standard errors, of a two-sided 95% interval."""
    if degrees > _LARGEST_EXACT:  # The first term of Fisher's expansion is good to 0.0001 here.
        return _NORMAL_95 + (_NORMAL_95**3 + _NORMAL_95) / (4 * degrees)
    low, high = _NORMAL_95, 13.0
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if _central_mass(middle, degrees) < 0.95 else (low, middle)
    return high


def _central_mass(t: float, degrees: int) -> float:
    """P(|T| < t), which for whole degrees of freedom is a finite series in cos(angle)."""
    angle = math.atan(t / math.sqrt(degrees))
    cosine, is_odd = math.cos(angle), degrees % 2
    term, series = cosine if is_odd else 1.0, 0.0
    for power in range(is_odd, degrees - 1, 2):
        series += term
        term *= cosine**2 * (power + 1) / (power + 2)
    mass = math.sin(angle) * series
    return 2 / math.pi * (angle + mass) if is_odd else mass
