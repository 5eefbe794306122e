"""No figure of a load test or a soak rests on text that was sent before."""

import json
import statistics

import pytest

from bench._record.events import Level
from command import ROOT
from in_process import printed


def own_text(folder, count):
    path = folder / "mine.txt"
    path.write_text("".join(f"Bus {n} now stops at the old mill.\n" for n in range(count)))
    return path


def test_a_built_in_corpus_lasts_for_a_whole_search(simulation):
    line = "load --backends planted[ms=60] --corpus short --duration 10 --fidelity none"
    load = simulation.report(line)["backends"]["planted[ms=60]"]["load"]
    sent = [r.sentence for level in simulation.record.all(Level) for r in level.requests]
    assert len(set(sent)) == len(sent) > 170
    assert load["capacity"]


@pytest.mark.parametrize("levels", ["", "--listeners 1,2,64,128"])
def test_a_test_stops_where_the_users_text_runs_out(simulation, tmp_path, levels):
    flags = f"--corpus {own_text(tmp_path, 100)} --duration 3 --fidelity none {levels}"
    report = simulation.report(f"load --backends planted {flags}")
    load = report["backends"]["planted"]["load"]
    *fresh, last = load["levels"]
    assert all(level["met_share"] and not level["stale_texts"] for level in fresh)
    assert (load["capacity"], last["met_share"], last["audible_median_ms"]) == (None, None, None)
    assert f"at least {fresh[-1]['listeners']} listeners, and the new text" in report["finding"]
    assert "Give a larger --corpus" in printed("report", simulation.out)


def test_an_old_record_gives_no_figures_for_text_that_was_sent_again():
    report = printed("report", ROOT / "tests/load/reused-text.jsonl", "--format", "json")
    levels = json.loads(report)["backends"]["wyoming-piper"]["load"]["levels"]
    assert all((level["met_share"] is None) == bool(level["stale_texts"]) for level in levels)


def test_a_soak_keeps_its_mix_of_lengths(simulation):
    simulation.report("soak --backends planted --corpus short --requests 400 --fidelity none")
    header = simulation.record.header
    lengths = [header.sentences[name].characters for name in header.plan.rounds[0].novel]
    assert len(lengths) == 400
    for part in (lengths[:100], lengths[-100:]):
        assert statistics.fmean(part) == pytest.approx(39, abs=1.5)


def test_a_soak_ends_with_the_users_text(simulation, tmp_path):
    report = simulation.report(f"soak --backends planted --corpus {own_text(tmp_path, 50)}")
    assert len(set(simulation.record.header.plan.rounds[0].novel)) == 50
    assert "mine.txt has 50 usable sentences" in " ".join(report["warnings"])
