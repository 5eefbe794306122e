"""Shares the 5% chance of a wrong interval among the times that a run looks at its results.

A run that may stop early gets several chances to be wrong. Each look therefore has an interval
of its own, wide enough that their chances add up to no more than 5% (Lan and DeMets, 1983).
"""

from bench._record.header import StoppingRule


def tests_at_early_look(rule: StoppingRule, rounds: int) -> float:
    """Return the `tests` for an interval on which a run may stop while time remains."""
    look = rounds - rule.first_look + 1
    return look * (look + 1) / rule.early_share


def tests_at_last_look(rule: StoppingRule, rounds: int) -> float:
    """Return the `tests` for an interval that the deadline ends. It has what is left of the 5%."""
    earlier = range(rule.first_look, rounds)
    return 1 / (1 - sum(1 / tests_at_early_look(rule, each) for each in earlier))
