"""Student's t. SciPy has it, but would take longer to import than a report takes to print."""

import math
from functools import cache
from statistics import NormalDist

from bench._analysis.stats.error_rate import ALPHA

_LARGEST_EXACT = 200


def normal_critical_value(alpha: float) -> float:
    return NormalDist().inv_cdf(1 - alpha / 2)


@cache
def critical_value(degrees: int, alpha: float = ALPHA) -> float:
    """Return the half-width, in standard errors, of an interval that misses with that chance."""
    normal = normal_critical_value(alpha)
    if degrees > _LARGEST_EXACT:  # The first term of Fisher's expansion is good to 0.1% here.
        return normal + (normal**3 + normal) / (4 * degrees)
    low, high = normal, 1 / alpha
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if _central_mass(middle, degrees) < 1 - alpha else (low, middle)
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
