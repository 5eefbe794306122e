import itertools
import random
import statistics

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench._analysis.shapes import ShapeCurve


@given(st.lists(st.integers(1, 4), min_size=2, max_size=6), st.sets(st.integers(1, 4), max_size=2))
def test_the_curve_is_the_mean_over_every_order(lengths, warmed):
    curve, orders = ShapeCurve(lengths, warmed), list(itertools.permutations(lengths))
    for served in range(len(lengths)):
        seen = statistics.fmean(order[served] in {*order[:served], *warmed} for order in orders)
        met = statistics.fmean(len(set(order[:served]) - warmed) for order in orders)
        assert curve.next_is_seen(served) == pytest.approx(seen, abs=1e-9)
        assert curve.shapes_met(served) == pytest.approx(met, abs=1e-9)


@given(st.lists(st.integers(1, 50), min_size=2, max_size=80))
def test_the_seen_share_only_grows(lengths):
    shares = ShapeCurve(lengths).seen_share(np.geomspace(1, 1e7, 50))
    assert (np.diff(shares) > -1e-9).all()
    assert shares[0] == pytest.approx(0)


def test_extrapolation_is_near_the_truth_for_equally_likely_shapes():
    chance = random.Random(0)
    curve = ShapeCurve([chance.randrange(500) for _ in range(400)])
    assert curve.next_is_seen(1000) == pytest.approx(1 - (1 - 1 / 500) ** 1000, abs=0.06)
