"""Whole searches, replayed from planted records with as much noise as a shared machine has."""

from dataclasses import replace
from statistics import fmean, geometric_mean

import pytest
from msgspec.structs import replace as changed

from bench._plan.size import STANDARD, TUNING
from bench._record.events import Chosen, Finished, Process, Sample
from bench._record.record import read_record
from bench._report.summary import summarize
from bench._workloads.tune.search import review_search
from records import Costs, write_run

COSTS = {"stock": 160, "slow": 240, "fair": 120, "near": 108, "tied": 102, "best": 100}


def search(path, costs, seed, noise):
    """Return the winner, how each variant ended, the share of a grid's requests, and the record."""
    variants = {label: Costs(ms, ms, start=1, noise=noise) for label, ms in costs.items()}
    size = {"rounds": TUNING.rounds, "sentences": TUNING.sentences}
    grid = read_record(write_run(path, variants, seed=seed, twins=False, **size))
    grid = replace(
        grid, header=changed(grid.header, settings=grid.header.settings.changed(is_tuning=True))
    )
    processes = {process.id: process for process in grid.all(Process)}
    record, ended = replace(grid, events=()), {}
    for index in range(TUNING.rounds):
        playing = {p.id for p in processes.values() if p.round == index and p.variant not in ended}
        events = [e for e in grid.events if getattr(e, "process", getattr(e, "id", -1)) in playing]
        record = replace(record, events=(*record.events, *events))
        decided = review_search(record, index + 1, lambda rounds: True)
        record = replace(record, events=(*record.events, *decided))
        ended = {event.variant: event for event in record.all(Finished)}
    timed = sum(sample.scenario == "novel" for sample in record.all(Sample))
    return record.all(Chosen)[0].variant, ended, timed / (STANDARD.total * len(costs)), record


@pytest.mark.slow
def test_noisy_searches_are_right_in_half_the_requests_of_a_grid(tmp_path):
    found = [search(tmp_path / f"{seed}.jsonl", COSTS, seed, 0.09) for seed in range(20)]
    assert fmean(winner in ("tied", "best") for winner, *_ in found) >= 0.95
    assert fmean(share for _, _, share, _ in found) <= 0.5


@pytest.mark.slow
def test_the_luck_that_made_a_winner_is_not_in_its_gain(tmp_path):
    equals = {"stock": 160} | dict.fromkeys("abcdef", 100)
    found = (search(tmp_path / f"{seed}.jsonl", equals, seed, 0.15) for seed in range(200))
    ratios = [summarize(record).comparison(winner, "novel").ratio for winner, *_, record in found]
    assert geometric_mean(ratios) == pytest.approx(100 / 160, rel=0.015)  # Three standard errors.


def test_only_one_that_is_shown_to_be_slower_is_called_so(tmp_path):
    costs = {"stock": 160, "fair": 120, "tied": 101, "best": 100}
    winner, ended, *_ = search(tmp_path / "run.jsonl", costs, seed=0, noise=0.002)
    assert winner == "best"
    assert (ended["fair"].reason, ended["tied"].reason) == ("slower", "runner-up")
