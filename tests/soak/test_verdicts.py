"""Planted curves of memory and latency."""

import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench._workloads.soak.figures import judge_drift, judge_growth

MIB = 2**20
seeds = st.integers(0, 10**6)


def planted(curve, seed=0, noise=0.0, count=400):
    """`curve` gives MiB above 500 for each share of the run."""
    chance = random.Random(seed)
    return [(500 + curve(n / count) + chance.gauss(0, noise)) * MIB for n in range(count)]


@given(seeds, st.floats(20, 2000), st.floats(0, 1000))
def test_a_leak_is_found_and_sized_even_behind_a_cache(seed, leaked, cached):
    growth = judge_growth(
        planted(lambda x: leaked * x + cached * min(1, 4 * x), seed, leaked / 400)
    )
    assert growth.verdict == "leak"
    assert growth.bytes_per_request == pytest.approx(leaked * MIB / 400, rel=0.05)


@given(seeds, st.floats(20, 2000), st.floats(0.05, 0.7))
def test_a_cache_that_fills_levels_off(seed, size, full_at):
    assert judge_growth(planted(lambda x: size * min(1, x / full_at), seed, 0.3)).verdict == (
        "levels-off"
    )


@given(seeds, st.floats(0.02, 0.8))
def test_a_cache_that_fills_ever_more_slowly_is_never_a_leak(seed, pace):
    sizes = planted(lambda x: 300 * (1 - math.exp(-x / pace)), seed, 0.1)
    assert judge_growth(sizes).verdict in ("levels-off", "undecided")


@given(seeds, st.floats(0, 50))
def test_noise_alone_is_never_a_leak(seed, noise):
    assert judge_growth(planted(lambda x: 0, seed, noise)).verdict != "leak"


def test_too_little_evidence_is_undecided():
    assert judge_growth(planted(lambda x: 0)).verdict == "steady"
    assert "at least 40" in judge_growth(planted(lambda x: 99 * x, count=39)).reason
    assert "varies" in judge_growth(planted(lambda x: 0, noise=200)).reason
    assert judge_growth(planted(lambda x: 99 * (x > 0.9))).verdict == "undecided"


def test_a_slowdown_is_found_and_sized():
    chance = random.Random(0)
    even = [100 * math.exp(chance.gauss(0, 0.05)) for _ in range(400)]
    assert judge_drift(even, 0.03).verdict == "same"
    drift = judge_drift([ms * (1 + (n >= 200)) for n, ms in enumerate(even)], 0.03)
    assert drift.verdict == "slower"
    assert drift.low < 2 < drift.high


@given(seeds, st.floats(0.15, 0.48), st.floats(0, 1), st.floats(4, 200), st.floats(0, 500))
def test_a_leak_in_steps_never_passes(seed, period, phase, step, cached):
    def curve(x):
        return step * math.floor(x / period + phase) + cached * min(1, 20 * x)

    assert judge_growth(planted(curve, seed, 0.1, count=1000)).verdict in ("leak", "undecided")


def test_steps_that_ended_long_ago_level_off():
    assert judge_growth(planted(lambda x: 30 * min(3, int(10 * x)))).verdict == "levels-off"
