"""The chance of a false verdict, and every way in which it is shared out.

`alpha` is the chance that an interval misses the truth. A verdict starts with `ALPHA`. A run that
may stop early spends that over its looks, and the claim that one of several rivals is faster
splits what it has among them. Nothing outside this file changes an alpha.
"""

from bench._record.header import StoppingRule

ALPHA = 0.05
_ASIDE_SHARE = 0.1
_STALL_COUNT_SHARE = 0.6
_COST_OF_WATCHING = 2
"""A look after every sentence of a round errs about this many times as often as one look."""


def at_early_look(rule: StoppingRule, rounds: int) -> float:
    """For an interval on which a run may stop while time remains (Lan and DeMets, 1983)."""
    if (look := rounds - rule.first_look + 1) < 1:
        # Only a difference far beyond any bias ends a run so soon.
        return aside(ALPHA) / _COST_OF_WATCHING
    return ALPHA * rule.early_share / (look * (look + 1))


def at_last_look(rule: StoppingRule, rounds: int) -> float:
    """For an interval that the deadline ends. It has what the earlier looks left."""
    left = ALPHA - sum(at_early_look(rule, each) for each in range(rule.first_look, rounds))
    # One share for each round that was watched, and one for a claim about repeats alone.
    return left - aside(ALPHA) * min(rounds, rule.first_look) if rule.looks_at_once else left


def among(alpha: float, rivals: int) -> float:
    """The best of many can lead by luck. Nobody picks the worst, so `slower` needs no share."""
    return alpha / max(1, rivals)


def aside(alpha: float) -> float:
    """For a second way to a verdict, which must add little to the chance of the first."""
    return min(alpha, _ASIDE_SHARE * ALPHA)


def one_sided(alpha: float) -> float:
    """For an interval of which only one end can lead to a claim."""
    return 2 * alpha


def on_stall_counts(alpha: float) -> float:
    """Stalls make the interval of a total too wide to miss, which frees most of its share."""
    return _STALL_COUNT_SHARE * alpha
