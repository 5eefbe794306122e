"""Seeded simulations of uneven volunteers. scripts/simulate_decisions.py has larger ones."""

import statistics

import numpy as np
import pytest

from bench._decide.decision import decide
from bench._judge.traffic import Traffic
from volunteers import (
    LARGE,
    MIXED,
    SINGLE,
    SMALL_AND_NOISY,
    Size,
    false_winners,
    found_wins,
    outcomes,
    simulated_run,
)


@pytest.mark.parametrize(
    ("variants", "sizes", "kinds", "trials"),
    [
        (2, [LARGE, SINGLE], 1, 60),
        (2, [LARGE, SINGLE], 2, 60),
        (2, MIXED, 1, 120),
        (2, MIXED, 3, 120),
        (20, MIXED, 1, 10),
        (20, MIXED, 3, 10),
    ],
)
def test_identical_backends_have_no_winner(variants, sizes, kinds, trials):
    assert false_winners(variants, sizes, kinds=kinds, trials=trials) <= 0.05


@pytest.mark.parametrize("kinds", [1, 6])
def test_small_noisy_runs_do_not_undo_a_large_one(kinds):
    assert found_wins([LARGE, *[SMALL_AND_NOISY] * 5], kinds=kinds, trials=40) >= 0.9


def test_small_runs_add_up():
    single = Size(1, 4)
    assert found_wins([single], trials=5) == 0
    assert found_wins([single] * 30, trials=10) >= 0.9


def test_the_interval_of_a_chain_covers_the_truth():
    chance, covered = np.random.default_rng(0), []
    for _ in range(100):
        runs = [
            simulated_run(chance, {"a": 80, n: ms}, Size(6, 6)) for n, ms in (("b", 40), ("c", 20))
        ]
        margin = decide(runs, Traffic()).overall[0].margins[0]
        covered.append(margin.low <= 2 <= margin.high)
    assert 0.9 <= statistics.fmean(covered) < 1


def test_the_interval_allows_for_differences_between_runs():
    runs = [Size(8, 10, noise=0.05, drift=0.05)] * 6
    margins = [o.margins[0] for o in outcomes({"a": 100, "b": 200}, runs, trials=60)]
    assert statistics.fmean(margin.low <= 2 <= margin.high for margin in margins) >= 0.9
