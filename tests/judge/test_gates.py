"""The gates, between two simulated runs and within one."""

import statistics

import pytest

from bench._digest.digesting import make_digest
from bench._digest.shrinking import coarsened
from bench._judge.comparing import compare_runs
from bench._judge.judgement import Judgement
from bench._record.record import read_record
from bench._report.documents.changes import changes_document
from records import Costs, write_run
from simulated import Behaviour, simulate

STALLING = Behaviour(5, character_ms=0.1, stall_rate=0.05)


def compared(old, new, seed=0, **limits):
    runs = (make_digest(simulate({"a": b}, 2 * seed + n)) for n, b in enumerate((old, new)))
    return compare_runs(*runs, 0.03, **limits)


def within_a_run(old, new, seed=0, fail_slower=None, fail_memory=None):
    return Judgement(
        make_digest(simulate({"base": old, "a": new}, seed)), slower=fail_slower, memory=fail_memory
    ).gate


both_gates = pytest.mark.parametrize("gate", [compared, within_a_run])


@both_gates
def test_a_twofold_slowdown_with_one_stall_in_twenty_trips_95_times_in_100(gate):
    twofold = Behaviour(10, character_ms=0.2, stall_rate=0.05)
    trips = (bool(gate(STALLING, twofold, seed, fail_slower=0.1).tripped) for seed in range(100))
    assert statistics.fmean(trips) >= 0.95


@both_gates
def test_stalls_that_both_sides_have_seldom_trip(gate):
    trips = (bool(gate(STALLING, STALLING, seed, fail_slower=0.1).tripped) for seed in range(100))
    assert statistics.fmean(trips) <= 0.08


@both_gates
def test_a_slowdown_that_is_all_stalls_trips(gate):
    tripped = gate(Behaviour(), Behaviour(stall_every=20), fail_slower=0.1).tripped
    assert "of its requests were outliers, against 0." in tripped[0]


@both_gates
def test_a_gate_says_when_its_limit_is_finer_than_the_noise(gate):
    noisy, quiet = Behaviour(bias=0.15), Behaviour(bias=0, noise=0.01)
    assert "too noisy to trip" in " ".join(gate(noisy, noisy, fail_slower=0.05).warnings)
    assert "too noisy to trip" not in " ".join(gate(quiet, quiet, fail_slower=0.05).warnings)


def test_what_compare_says_it_could_have_shown_it_mostly_shows():
    same = compared(Behaviour(), Behaviour())
    assert "A slowdown of less than" in changes_document(same)[1].text
    said = (compared(Behaviour(), Behaviour(), seed).backends[0].times[0] for seed in range(9))
    least = statistics.median(time.detectable for time in said)

    def power(ratio):
        changes = (compared(Behaviour(), Behaviour(10 * ratio), seed) for seed in range(40))
        return statistics.fmean(c.backends[0].times[0].verdict == "slower" for c in changes)

    assert power(least**0.4) < 0.5 < 0.65 < power(least)


@both_gates
@pytest.mark.parametrize(
    ("new", "trips"),
    [
        ((590, 530, 640, 560, 610, 540), True),
        ((500, 450, 540, 470, 1000, 460), True),
        ((440, 600, 470, 520, 450, 510), False),
    ],
    ids=["every process", "one spike", "scatter"],
)
def test_memory_trips_unless_the_scatter_of_processes_explains_it(gate, new, trips):
    old = Behaviour(mebibytes=(500, 450, 540, 470, 510, 460))
    result = gate(old, Behaviour(mebibytes=new), fail_memory=0.05)
    assert bool(result.tripped) == trips
    assert ("vary too much" in " ".join(result.warnings)) != trips


def test_memory_has_an_interval_even_from_merged_rounds():
    old, new = (
        coarsened(make_digest(simulate({"a": Behaviour(mebibytes=peaks)})), 2)
        for peaks in ((500, 490, 510), (600, 605, 590))
    )
    (peak,) = compare_runs(old, new, 0.03).backends[0].memory
    assert 1.1 < peak.by_round.low < peak.ratio < peak.by_round.high < 1.3


@pytest.mark.parametrize(
    ("others", "rounds", "why"),
    [
        ({"b": Costs(104, 104)}, 4, []),
        ({"b": Costs(120, 100)}, 4, ["`b` is 1.20× slower than `a` on new sentences, in total."]),
        ({"b": Costs(99, 99, rss=5 << 28)}, 4, ["`b` uses 25% more host memory than `a`."]),
        ({"b": Costs(50, 50, grade="broken")}, 4, ["`b` is graded broken."]),
        ({"b": Costs(50, 50, status="failed")}, 4, ["`b` has the status failed."]),
    ],
)
def test_one_run_is_gated_against_its_baseline(tmp_path, others, rounds, why):
    path = write_run(tmp_path / "run.jsonl", {"a": Costs(100, 100), **others}, rounds=rounds)
    assert Judgement(make_digest(read_record(path)), slower=0.1, memory=0.1).gate.tripped == why


@pytest.mark.parametrize(("slowdown", "trips"), [(1, False), (1.3, True)])
def test_runs_that_chose_their_own_sentences_are_gated_on_equal_text(slowdown, trips):
    def run(seed, factor):
        planted = {"a": Behaviour(0, character_ms=factor, noise=0.02, bias=0.01)}
        return make_digest(simulate(planted, seed, own_text=True))

    old, new = run(1, 1), run(2, slowdown)
    assert old.characters != new.characters
    changes = compare_runs(old, new, 0.03, fail_slower=0.1)
    assert changes.backends[0].times[0].ratio == pytest.approx(slowdown, rel=0.04)
    assert bool(changes.tripped) == trips


@both_gates
def test_a_clear_gain_is_not_said_to_hide_a_slowdown(gate):
    old, new = Behaviour(20, bias=0.1), Behaviour(10, bias=0.1)
    assert "slower" not in " ".join(gate(old, new, fail_slower=0.05).warnings)
