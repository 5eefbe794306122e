"""The finding, the table, the gate, `tune` and `decide` say the same of any record."""

import dataclasses
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from bench._decide.decision import decide
from bench._digest.comment_data import encode_digest, find_digests
from bench._judge.comparing import compare_runs
from bench._judge.judgement import Judgement
from bench._judge.traffic import Traffic
from bench._record import events
from bench._record.record import read_record
from bench._record.scenarios import COMPARED
from bench._report.comment import render_comment
from bench._report.documents.advice import advice
from bench._report.documents.finding import finding
from bench._report.documents.run_tables import main_tables
from bench._report.summary import summarize
from bench._workloads.tune.judging import winner
from bench._workloads.tune.settings import Tune
from command import ROOT
from in_process import printed
from simulated import Behaviour, simulate

LIMIT = 0.1
FOR_EVER = 10**12
"""Requests in a process's life, so that its start counts for nothing, as in a run's finding."""


@st.composite
def records(draw, stall_rates=(0,)):
    behaviours = st.builds(
        Behaviour,
        ms=st.sampled_from([10, 10, 10.2, 9, 11.5, 5, 20]),
        noise=st.sampled_from([0.01, 0.1]),
        bias=st.sampled_from([0, 0.05]),
        stall_rate=st.sampled_from(stall_rates),
    )
    variants = dict(zip("abcd", draw(st.lists(behaviours, min_size=2, max_size=4)), strict=False))
    record = simulate(variants, draw(st.integers(0, 999)), draw(st.integers(1, 7)), sentences=4)
    faults = st.sampled_from([None, None, None, "silent", "skip"])
    for label in variants:
        record = with_fault(record, label, draw(faults))
    return record


def with_fault(record, label, fault):
    """Spoil one variant's first new sentence."""
    process = next(p.id for p in record.all(events.Process) if p.variant == label)
    own = (s for s in record.all(events.Sample) if (s.process, s.scenario) == (process, "novel"))
    sample = next(own)
    changed = {
        None: sample,
        "silent": replace(sample, flaw="silent"),
        "skip": events.Skip(process=process, sentence=sample.sentence, reason="Too long."),
    }[fault]
    return dataclasses.replace(
        record, events=tuple(changed if event is sample else event for event in record.events)
    )


def in_the_table(summary):
    """Return each rival's verdict on new sentences, as a reader would take it."""
    rows = main_tables(summary)[2].rows
    found = {name.split()[0]: re.search(r"same|(?:faster|slower)\??", new) for name, new, _ in rows}
    return {name: "undecided" if "?" in said[0] else said[0] for name, said in found.items()}


def decided(summary):
    (group,) = decide([summary.judgement.run], Traffic(requests=FOR_EVER)).groups
    return group


@settings(max_examples=150)
@given(records(stall_rates=(0, 0, 0.1)))
def test_the_finding_the_gate_and_a_comment_follow_the_table(record):
    summary = summarize(record, limits=(LIMIT, None))
    judgement, table = summary.judgement, in_the_table(summary)
    words = {"as fast as": "same", "not shown": "undecided"}
    for novel in judgement.best_rivals:
        said = re.match(
            r"`(\w)` is (?:[\d.]+× )?(faster|slower|as fast as|not shown)", finding(summary)
        )
        assert words.get(said[2], said[2]) == table[said[1]] == novel.mean_verdict
    if preferred := re.match(r"Prefer `(\w)`", advice(summary)):
        assert table[preferred[1]] == "faster"
        assert preferred[1] not in judgement.barred

    for label, verdict in table.items():
        is_beyond = verdict == "slower" and summary.comparison(label, "novel").judged.ratio > 1.1
        tripped = [why for why in judgement.gate.tripped if why.startswith(f"`{label}`")]
        assert any("on new sentences" in why for why in tripped) == is_beyond
        assert tripped or label not in judgement.barred
    assert decided(summary).excluded == {label: bar.why for label, bar in judgement.barred.items()}

    (posted,) = find_digests(encode_digest(judgement.run), "comment")
    again = Judgement(posted, slower=LIMIT)
    assert (again.recommendations, again.gate) == (judgement.recommendations, judgement.gate)


@settings(max_examples=150)
@given(records())
def test_run_and_decide_choose_alike(record):
    summary = summarize(record)
    chosen, group = summary.judgement.recommendations["a"], decided(summary)
    assert ("a" in chosen.best) == ("a" in group.best)
    assert chosen.leader == group.leader
    assert not any(m.verdict == "slower" for m in group.margins if m.backend in group.best)
    assert chosen.default == group.default or len(summary.backends) > 2
    assert None in (chosen.default, group.default) or chosen.default == group.default
    if "a" not in summary.judgement.barred and summary.judgement.run.rounds[1:]:
        assert advice(summary).startswith(("Prefer", "The better")) or "a" in group.best


def as_a_search(record, chosen, after):
    tuning = replace(record.header.settings, workload=Tune(life_requests=FOR_EVER))
    *lines, end = record.events
    return dataclasses.replace(
        record,
        header=replace(record.header, settings=tuning),
        events=(*lines, events.Chosen(variant=chosen, rounds=after), end),
    )


@settings(max_examples=150)
@given(records())
def test_tune_leaves_the_baseline_only_for_a_verdict_in_its_table(record):
    summary = summarize(as_a_search(record, "b", after=1))
    if {"a", "b"}.isdisjoint(summary.judgement.barred) and summary.judgement.run.rounds[1:]:
        is_faster = summary.comparison("b", "novel").mean_verdict == "faster"
        assert finding(summary).startswith("Use `b`.") == is_faster
    best = summary.judgement.recommendations["a"].default
    assert finding(summary).startswith((f"Use `{best}`", f"Keep `{best}`")) == bool(best)
    assert best not in summary.judgement.barred


def test_a_choice_that_no_round_confirmed_is_not_recommended():
    record = simulate({"a": Behaviour(20), "b": Behaviour(10)}, rounds=3)
    summary = summarize(as_a_search(record, "b", after=3))
    assert winner(summary.judgement) is None
    assert "no time was left to confirm it" in finding(summary)


def test_a_backend_that_skipped_sentences_is_not_preferred():
    record = simulate({"a": Behaviour(20), "b": Behaviour(10)})
    summary = summarize(with_fault(record, "b", "skip"))
    assert advice(summary) == "Keep `a`."
    assert summary.comparison("b", "novel").caveat == "1 skipped"


def test_comparisons_holds_only_the_times_of_scenarios():
    report = json.loads(printed("report", ROOT / "results/piper.jsonl", "--format", "json"))
    assert {row["scenario"] for row in report["comparisons"]} <= {*COMPARED}
    assert [row["scenario"] for row in report["memory_comparisons"]] == ["host memory"]


@pytest.fixture(scope="module")
def under_load():
    return read_record(ROOT / "results/load-wyoming-piper.jsonl")


def test_the_gate_on_memory_sees_memory_under_load(under_load):
    def tenfold(event):
        is_level = isinstance(event, events.Level)
        return (
            replace(event, memory=events.Memory(rss=10 * event.memory.rss)) if is_level else event
        )

    grown = dataclasses.replace(under_load, events=tuple(map(tenfold, under_load.events)))
    runs = (summarize(record).judgement.run for record in (under_load, grown))
    (why,) = compare_runs(*runs, 0.03, fail_memory=0.1).tripped
    assert "900% more host memory" in why


def test_a_load_tests_comment_keeps_its_peak_and_its_capacity(under_load, tmp_path):
    comment = render_comment(summarize(under_load))
    (tmp_path / "comment.md").write_text(comment, encoding="utf-8")
    assert re.search(r"wyoming-piper +ok +21 +316 MiB", printed("report", tmp_path / "comment.md"))


@pytest.mark.parametrize("is_busy", [False, True])
def test_a_capacity_that_fell_on_a_busy_machine_leaves_its_gate_undecided(under_load, is_busy):
    busy = events.Conditions(round=0, seconds=100, foreign_cores=1.5 * is_busy, stolen_cores=0)
    *lines, end = under_load.events
    old = summarize(under_load).judgement.run
    new = summarize(dataclasses.replace(under_load, events=(*lines, busy, end))).judgement.run
    fallen = replace(new, variants=(replace(new.variants[0], capacity=8),))
    changes = compare_runs(old, fallen, 0.03, fail_capacity=0.1)
    assert (bool(changes.tripped), bool(changes.undecided)) == (not is_busy, is_busy)
