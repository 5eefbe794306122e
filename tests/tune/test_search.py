"""Whole searches on the simulated clock, with as much noise as a shared machine has."""

from statistics import fmean, geometric_mean

import pytest

from bench._analysis.notes import Kind
from bench._plan.size import STANDARD
from bench._record.events import Chosen, Finished, Sample
from bench._report.documents.run_notes import all_notes
from bench._report.summary import summarize
from bench._workloads.tune.judging import winner
from simulator import simulate

EQUALS = dict.fromkeys(("stock", "a", "b", "c"), 100)


def searches(costs, count, noise, bias=0.02):
    """The first is the baseline. `bias` is each process's own."""
    planted = (f"{label}=planted[ms={ms},noise={noise},bias={bias}]" for label, ms in costs.items())
    line = f"tune --fidelity none --backends {','.join(planted)}"
    return (simulate(line, seed) for seed in range(count))


def chosen(record):
    return record.all(Chosen)[0].variant


def test_among_equals_the_baseline_is_kept():
    winners = [winner(summarize(record).judgement) for record in searches(EQUALS, 1000, noise=0.09)]
    assert fmean(found != "stock" for found in winners) <= 0.05


def test_one_that_is_much_faster_is_nearly_always_recommended():
    records = searches(EQUALS | {"b": 100 / 1.3}, 100, noise=0.09)
    winners = [winner(summarize(record).judgement) for record in records]
    assert fmean(found == "b" for found in winners) >= 0.95


def test_noisy_searches_are_right_in_half_the_requests_of_a_grid():
    costs = {"stock": 160, "slow": 240, "fair": 120, "near": 108, "tied": 102, "best": 100}
    records = list(searches(costs, 20, noise=0.09, bias=0))
    assert fmean(chosen(record) in ("tied", "best") for record in records) >= 0.95
    timed = fmean(sum(s.scenario == "novel" for s in record.all(Sample)) for record in records)
    assert timed <= 0.5 * STANDARD.total * len(costs)


def test_the_luck_that_made_a_winner_is_not_in_its_gain():
    records = searches({"stock": 160} | dict.fromkeys("abcdef", 100), 200, noise=0.15, bias=0)
    ratios = [summarize(record).comparison(chosen(record), "novel").ratio for record in records]
    assert geometric_mean(ratios) == pytest.approx(100 / 160, rel=0.015)  # Three standard errors.


def test_only_one_that_is_shown_to_be_slower_is_called_so():
    costs = {"stock": 160, "fair": 120, "tied": 101, "best": 100}
    (record,) = searches(costs, 1, noise=0.002, bias=0)
    ended = {event.variant: event.reason for event in record.all(Finished)}
    assert (chosen(record), ended["fair"], ended["tied"]) == ("best", "slower", "runner-up")


WITH_A_LARGE_BASELINE = (
    "tune --max-memory 150M --backends a=planted[ms=40,mb=200],b=planted[ms=200],c=planted[ms=100]"
)


def test_the_json_of_a_search_recommends_what_its_finding_does(simulation):
    report = simulation.report(WITH_A_LARGE_BASELINE)
    assert report["finding"].startswith(
        "Use `c`. Against `a`, which is ruled out, it is 2.50× slower"
    )
    assert report["recommendations"]["a"]["best"] == ["c"]
    assert report["barred"] == {"a": "it needs 200 MiB, over --max-memory"}


def test_a_baseline_that_cannot_win_spares_no_choice_its_confirmation():
    record = simulate(f"{WITH_A_LARGE_BASELINE} --budget 2", 0)
    summary = summarize(record)
    assert (chosen(record), winner(summary.judgement)) == ("c", None)
    assert any(note.kind is Kind.RULED_OUT for note in all_notes(summary))


def test_rivals_that_the_deadline_removed_are_named(simulation):
    backends = "a=planted[ms=200],b=planted[ms=100],c=planted[ms=105]"
    report = simulation.report(f"tune --backends {backends} --budget 9")
    assert report["finding"].endswith("Time ran out before `c` had a fair trial. Raise --budget.")
