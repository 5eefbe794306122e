import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench._analysis.stats.bias import BIAS, bounded_error
from bench._analysis.stats.error_rate import ALPHA, aside
from bench._analysis.stats.ratio import Estimate

TIMES = st.floats(0.01, 1e6)
ROUNDS = st.lists(st.lists(st.tuples(TIMES, TIMES), min_size=2, max_size=6), min_size=1, max_size=4)


def is_told_apart(rounds):
    below, above = np.sum([pair for round_ in rounds for pair in round_], axis=0)
    found = Estimate(math.log(above / below)).bounded(bounded_error(rounds, BIAS))
    return found.verdict(0) != "undecided"


@given(ROUNDS, st.floats(0.01, 100))
def test_the_error_is_never_below_the_bias_and_does_not_depend_on_the_ratio(rounds, factor):
    error = bounded_error(rounds, BIAS)
    assert error > BIAS / math.sqrt(len(rounds))
    scaled = [[(below, above * factor) for below, above in round_] for round_ in rounds]
    assert bounded_error(scaled, BIAS) == pytest.approx(error, rel=1e-3)


def test_one_pair_gives_no_error():
    assert bounded_error([[(1, 100)]], BIAS) is None


@pytest.mark.parametrize("stalls", [1, 2])
@pytest.mark.parametrize("pairs", [4, 8, 30])
def test_a_stall_or_two_are_no_difference(pairs, stalls):
    assert not is_told_apart([[(100, 3000)] * stalls + [(100, 100)] * (pairs - stalls)])


@pytest.mark.parametrize(("bias", "most"), [(0.08, aside(ALPHA)), (0.12, ALPHA)])
def test_a_single_round_of_equals_is_seldom_told_apart(bias, most):
    chance = np.random.default_rng(0)
    runs = np.exp(chance.normal(0, bias, (2000, 1, 1, 2)) + chance.normal(0, 0.1, (2000, 1, 8, 2)))
    assert np.mean([is_told_apart(rounds) for rounds in runs]) <= most
