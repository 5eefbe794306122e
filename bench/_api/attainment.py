"""What a count of requests says about the share that meets a listener's limits."""

import math

WANTED_SHARE = 0.95
ENOUGH_REQUESTS = 59
"""With no miss, this many show the wanted share at 95% confidence."""


def is_hopeless(missed: int, requests: int) -> bool:
    """It is asked after every request, so the evidence must be far stronger than 95%."""
    return missed >= 4 and _at_least(missed, requests, 1 - WANTED_SHARE) < 0.001


def is_shown_short(missed: int, requests: int) -> bool:
    """Whether so many misses rule out the wanted share, at one-sided 95% confidence."""
    return _at_least(missed, requests, 1 - WANTED_SHARE) < 0.05


def least_share(met: int, requests: int, doubt: float = 0.05) -> float:
    """Return the share that is shown with this one-sided chance of error (Clopper-Pearson)."""
    low, high = 0.0, 1.0
    for _ in range(20):
        middle = (low + high) / 2
        low, high = (middle, high) if _at_least(met, requests, middle) < doubt else (low, middle)
    return low


def _at_least(count: int, trials: int, chance: float) -> float:
    if count <= trials * chance:
        return 1.0  # At least a half, which is all that the callers need to know.
    ways = math.lgamma(trials + 1) - math.lgamma(count + 1) - math.lgamma(trials - count + 1)
    term = math.exp(ways + count * math.log(chance) + (trials - count) * math.log1p(-chance))
    total = 0.0
    for n in range(count, trials + 1):
        total, term = total + term, term * (trials - n) / (n + 1) * chance / (1 - chance)
        if term <= 1e-9 * total:
            break
    return total
