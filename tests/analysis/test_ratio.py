import math
import random
import statistics

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench._analysis.stats.ratio import Cluster, estimate, judge
from bench._analysis.stats.student import critical_value

rounds_of_logs = st.lists(
    st.lists(st.floats(-3, 3), min_size=1, max_size=6), min_size=2, max_size=8
)


def estimate_of(rounds):
    return estimate([Cluster.of(logs) for logs in rounds])


def simulate(chance, rounds, *, truth, process_bias, noise=0.12, pairs=6):
    biases = (chance.gauss(truth, process_bias) for _ in range(rounds))
    return estimate_of([[chance.gauss(bias, noise) for _ in range(pairs)] for bias in biases])


@pytest.mark.parametrize(
    ("degrees", "printed"),
    [(1, 12.706), (2, 4.303), (3, 3.182), (5, 2.571), (30, 2.042), (200, 1.972), (1000, 1.962)],
)
def test_critical_values_are_those_of_the_tables(degrees, printed):
    assert critical_value(degrees) == pytest.approx(printed, abs=0.0006)


@pytest.mark.parametrize("rounds", [2, 3, 6, 12])
@pytest.mark.parametrize("process_bias", [0, 0.05, 0.3])
def test_the_interval_covers_the_truth_95_times_in_100(rounds, process_bias):
    chance = random.Random(rounds)
    found = (simulate(chance, rounds, truth=0.2, process_bias=process_bias) for _ in range(2000))
    coverage = statistics.fmean(e.interval[0] <= math.exp(0.2) <= e.interval[1] for e in found)
    # With no process bias, the floor that the pairs set makes the interval cautious.
    assert 0.94 <= coverage <= (0.97 if process_bias == 0.3 else 0.999)


def test_a_10_percent_slowdown_is_found_with_8_rounds_of_6_pairs():
    chance = random.Random(0)
    found = (simulate(chance, 8, truth=math.log(1.1), process_bias=0.03) for _ in range(500))
    assert statistics.fmean(e.verdict(0.03) == "slower" for e in found) > 0.8


def test_equal_rounds_give_the_t_interval_of_their_means():
    means = [0.1, 0.3, 0.2, 0.6]
    half = 3.182 * statistics.stdev(means) / 2
    expected = (math.exp(0.3 - half), math.exp(0.3 + half))
    assert estimate_of([[m, m] for m in means]).interval == pytest.approx(expected, rel=1e-3)


def test_rounds_that_agree_by_luck_do_not_hide_noisy_pairs():
    assert estimate_of([[-0.4, 0.6], [0.6, -0.4]]).verdict(0.03) == "undecided"


def test_one_round_is_undecided_however_clear():
    assert estimate_of([[2.0] * 100]).verdict(0.03) == "undecided"


@pytest.mark.parametrize(
    ("ratio", "interval", "verdict"),
    [
        (1.1, (1.01, 1.2), "slower"),
        (0.9, (0.8, 0.99), "faster"),
        (1.02, (1.01, 1.029), "same"),
        (1.02, (1.001, 1.04), "undecided"),
        (1.1, (0.99, 1.2), "undecided"),
    ],
)
def test_verdicts(ratio, interval, verdict):
    assert judge(ratio, interval, 0.03) == verdict


@given(rounds_of_logs)
def test_swapping_the_sides_mirrors_the_result(rounds):
    one, other = estimate_of(rounds), estimate_of([[-x for x in logs] for logs in rounds])
    assert one.interval[0] <= one.ratio <= one.interval[1]
    assert one.ratio == pytest.approx(
        statistics.geometric_mean(math.exp(x) for r in rounds for x in r)
    )
    assert one.interval[0] * other.interval[1] == pytest.approx(1)
    mirrored = {"faster": "slower", "slower": "faster"}.get(one.verdict(0.03), one.verdict(0.03))
    assert other.verdict(0.03) == mirrored


def test_the_rounds_needed_grow_as_the_effect_shrinks():
    def needed(effect):
        return estimate_of([[effect - 0.1], [effect], [effect + 0.1]]).rounds_needed(0.03)

    assert 3 < needed(0.15) < needed(0.05)
