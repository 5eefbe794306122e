"""Audio is checked in every scenario that is timed, by default."""

import re

import pytest

from bench._analysis.names import plain_name
from bench._record.events import Score
from bench._record.record import read_record
from bench._report.summary import summarize
from command import Bench

PLANTED = "right=synthetic[ms=9],text=synthetic[ms=1,wrong=text],shape=synthetic[ms=1,wrong=shape]"


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("paths"))
    bench(f"run --model tone --backends {PLANTED} --processes 1 --sentences 4 --out run.jsonl", 1)
    return bench


def test_every_scenario_has_a_scored_output(ran):
    record = read_record(ran.folder / "run.jsonl")
    fidelity = summarize(record).backends["right"].fidelity
    assert fidelity.scenarios == (
        *("novel", "repeat", "revisit", "seen-shape", "restart-seen", "restart-unseen"),
    )
    scores = {(s.scenario, s.sentence) for s in record.all(Score) if s.variant == "right"}
    assert (fidelity.grade, fidelity.scored) == ("matches", len(scores))
    assert f"rests on {len(scores)} to " in ran("report run.jsonl --details").stdout


@pytest.mark.parametrize(("label", "path"), [("text", "repeat"), ("shape", "seen-shape")])
def test_a_bad_cache_is_broken_and_its_path_is_named(ran, label, path):
    report = ran.json("report run.jsonl")
    fidelity = report["backends"][label]["fidelity"]
    assert (fidelity["grade"], fidelity["worst_scenario"]) == ("broken", path)
    assert "no other backend's audio is right" in report["finding"]
    shown = " ".join(ran("report run.jsonl").stdout.split())
    assert re.search(rf"`{label}` is broken[^*]* on {plain_name(path)}, at worst", shown)


def test_decide_bars_a_bad_cache(ran):
    assert [group["default"] for group in ran.json("decide run.jsonl")["groups"]] == ["right"]


def test_a_replay_scores_a_repeat_however_late_it_comes(bench):
    (bench.folder / "log.txt").write_text("".join(f"Line {n}.\n" for n in (1, 2, 3, 4, 5, 6, 6)))
    flags = "--corpus log.txt --replay --processes 1 --sentences 6 --out run.jsonl"
    bench(f"run --model tone --backends synthetic[ms=1,wrong=text] {flags}", 1)
    (backend,) = bench.json("report run.jsonl")["backends"].values()
    assert backend["fidelity"]["grade"] == "broken"
