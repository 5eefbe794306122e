import numpy as np
import pytest

from bench._analysis.stats import error_rate
from bench._analysis.stats.student import critical_value
from bench._record.header import StoppingRule


def misses(last_round, widened, rule=StoppingRule()):  # noqa: B008
    """Return how often a run that stops at its first chance ends on a wrong interval."""
    rounds = np.random.default_rng(0).normal(size=(20_000, last_round))
    wrong = np.zeros(len(rounds), bool)
    for count in range(2 if rule.looks_at_once else rule.first_look, last_round + 1):
        look = error_rate.at_last_look if count == last_round else error_rate.at_early_look
        half = critical_value(count - 1, look(rule, count) if widened else error_rate.ALPHA)
        so_far = rounds[:, :count]
        wrong |= abs(so_far.mean(1)) > half * so_far.std(1, ddof=1) / count**0.5
    return wrong.mean()


@pytest.mark.parametrize("last_round", [3, 4, 8, 30])
def test_the_chances_of_all_looks_add_up_to_five_percent_at_most(last_round):
    assert 0.035 < misses(last_round, widened=True) < 0.053


def test_plain_intervals_would_not_do():
    assert misses(30, widened=False) > 0.2


@pytest.mark.parametrize("last_round", [2, 3, 10, 30])
def test_looking_at_once_leaves_a_share_for_the_bounded_interval(last_round):
    assert 0.025 < misses(last_round, True, StoppingRule(looks_at_once=True)) < 0.04
