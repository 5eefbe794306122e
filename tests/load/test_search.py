"""The schedule, the search and the statistics, on levels that are made up in memory."""

import heapq
import math
import random
import statistics
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from bench._api.attainment import is_hopeless, least_share
from bench._api.hosts import HOSTS
from bench._record.chunks import pack
from bench._record.events import Level, LoadRequest
from bench._worker.generator import Arrivals, LevelPlan, _first_requests
from bench._workloads.load.capacity import MOST_LISTENERS, Bracket
from bench._workloads.load.figures import LoadFigures, _level, _throughput
from bench._workloads.load.settings import Load
from bench._workloads.load.words import LoadPresentation

PLAN = {"listeners": None, "rate": 50, "seconds": 200, "stagger_s": 0, "drain_s": 0, "seed": "0"}
PLAN |= {"repeat_rate": 0, "most_requests": 20_000, "may_abandon": False, "kept_outputs": 0}
PLAN |= {"audible_limit_ms": 1000, "stall_limit_ms": 100}


def level(listeners, is_confirmation, wait_ms=10, lag_ms=0):
    request = LoadRequest(
        sentence="", due_s=0, sent_ms=lag_ms, chunks=pack([(wait_ms, 1)]), audible=0
    )
    fields = {"process": 0, "rate": None, "seconds": 1, "worker_cores": 0.1}
    return Level(
        **fields, listeners=listeners, requests=(request,) * 3, is_confirmation=is_confirmation
    )


def search(play):
    levels = []
    while step := (found := Bracket.of(levels, Load(level_s=1), HOSTS["child"])).next_step():
        levels.append(play(*step))
    return found, len(levels)


@given(st.integers(0, 600))
def test_the_search_finds_and_confirms_any_capacity_in_few_levels(capacity):
    found, count = search(lambda n, again: level(n, again, 10 if n <= capacity else 2000))
    assert found.met == min(capacity, MOST_LISTENERS)
    assert found.is_confirmed == (capacity > 0)
    assert count <= 2 * math.log2(capacity + 1) + 3


def test_a_lucky_level_fails_its_confirmation():
    found, _ = search(lambda n, again: level(n, again, 10 if n <= (5 if again else 6) else 2000))
    assert (found.met, found.missed) == (5, 6)


def test_a_late_generator_is_not_blamed_on_the_backend():
    found, _ = search(lambda n, again: level(n, again, *((10, 0) if n <= 20 else (2000, 1900))))
    assert (found.met, found.missed, found.unmeasured) == (20, None, 21)


@pytest.mark.parametrize(("lag_ms", "blames_the_limits"), [(0, True), (1900, False)])
def test_looser_limits_are_advised_only_if_they_were_missed(lag_ms, blames_the_limits):
    first = _level([level(1, False, 2000, lag_ms)], Load(level_s=1), HOSTS["child"], {})
    summary = SimpleNamespace(backends={}, own_figures=lambda _: {"a": LoadFigures(None, [first])})
    assert ("--audible-limit" in LoadPresentation().advice(summary)) == blames_the_limits


@pytest.mark.parametrize(("listeners", "expected"), [(1, 2 / 2.4), (4, 8 / 2.4), (30, 2 / 0.4)])
def test_throughput_does_not_count_the_time_to_join_and_to_leave(listeners, expected):
    """One at a time, a server takes 0.4 s to make 2 s of speech."""
    due, requests, free = [2.4 * n / listeners for n in range(listeners)], [], 0
    while (now := heapq.heappop(due)) < 10:
        free = max(free, now) + 0.4
        chunks = pack([(1000 * (free - now), 2000)])
        requests.append(LoadRequest(sentence="", due_s=now, chunks=chunks, rate=1000, audible=0))
        heapq.heappush(due, free + 2)
    played = replace(level(listeners, False), seconds=10, requests=tuple(requests))
    assert _throughput(played, {}) == pytest.approx(expected, rel=0.03)


def test_it_takes_59_requests_to_show_95_percent():
    assert least_share(58, 58) < 0.95 < least_share(59, 59)
    assert least_share(95, 100) == pytest.approx(0.8977, abs=1e-3)
    assert least_share(0, 10) < 0.01


@pytest.mark.parametrize(("missing", "least", "most"), [(0.03, 0, 2), (0.5, 200, 200)])
def test_only_hopeless_levels_are_abandoned(missing, least, most):
    def is_abandoned(chance):
        missed = 0
        return any(
            is_hopeless(missed := missed + (chance.random() < missing), n) for n in range(1, 60)
        )

    assert least <= sum(is_abandoned(random.Random(seed)) for seed in range(200)) <= most


def test_arrivals_are_seeded_and_poisson():
    due = [at for at, _ in _first_requests(LevelPlan(**PLAN))]
    gaps = [b - a for a, b in zip(due, due[1:], strict=False)]  # noqa: RUF007
    assert due == [at for at, _ in _first_requests(LevelPlan(**PLAN))]
    assert statistics.fmean(gaps) == pytest.approx(0.02, rel=0.03)
    assert statistics.stdev(gaps) == pytest.approx(0.02, rel=0.05)


@pytest.mark.parametrize("share", [0, 0.3])
def test_text_repeats_as_often_as_was_asked(share):
    schedule = Arrivals(LevelPlan(**PLAN | {"repeat_rate": share}))
    texts = {schedule.text_of(slot) for slot in range(2000)}
    assert 1 - len(texts) / 2000 == pytest.approx(share, abs=0.03)
