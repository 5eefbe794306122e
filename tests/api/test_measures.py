"""A plugin's probe and scorer reach the record, every report, the comment and `compare`."""

import csv
import io
import json

import pytest

from command import SMALL, Bench
from in_process import printed

METERS = """
import os, bench

class Energy(bench.Probe):
    def end(self):
        asked = open(f"/proc/{self.context.pid}/environ").read()
        return {"energy_j": float(os.environ["JOULES"]) * (2 if "THIRSTY" in asked else 1)}

class Absent(bench.Probe):
    def __init__(self, context):
        raise bench.Unavailable("There is no thermometer.")
    def end(self): ...

class Pace(bench.Scorer):
    def score(self, text, output, reference):
        assert "bench._runner" not in __import__("sys").modules
        excess = output.values.size - reference.values.size
        return {"letters": len(text), "undeclared": 1, "excess": excess}

class Crash(bench.Scorer):
    def score(self, text, output, reference): os._exit(3)

@bench.hookimpl
def bench_probes():
    return [
        bench.ProbeSpec("energy", "", "meters:Energy", [bench.Measure("energy_j", "energy", "J")]),
        bench.ProbeSpec("heat", "", "meters:Absent", [bench.Measure("heat_c", "heat")]),
    ]

@bench.hookimpl
def bench_scorers():
    pace = [bench.Measure("letters", "letters", better="higher"), bench.Measure("excess", "excess")]
    crash = [bench.Measure("luck", "luck")]
    return [
        bench.ScorerSpec("pace", "", "meters:Pace", pace),
        bench.ScorerSpec("crash", "", "meters:Crash", crash, default=False),
    ]
"""
BACKENDS = "plain=synthetic[ms=1],thirsty=synthetic[ms=1,env.THIRSTY=1]"
FLAGS = "--processes 3 --sentences 2 --scenarios novel --fidelity all"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("measures"))
    bench.add_plugin("meters", METERS)
    for name, joules in (("run", "1.5"), ("later", "0.75")):
        bench.environment["JOULES"] = joules
        bench(f"run --model tone --backends '{BACKENDS}' {FLAGS} --out {name}.jsonl")
    return bench


def report(bench, *flags):
    return printed("report", str(bench.folder / "run.jsonl"), *flags)


def test_the_json_report_has_means_and_verdicts(runs):
    found = json.loads(report(runs, "--format", "json"))
    plain, thirsty = (row["measures"] for row in found["backends"].values())
    assert (plain["energy_j"]["mean"], plain["energy_j"]["change"]) == (1.5, None)
    assert thirsty["energy_j"]["change"]["ratio"] == pytest.approx(2)
    assert thirsty["energy_j"]["change"]["verdict"] == "worse"
    assert thirsty["letters"]["change"]["verdict"] == "same"
    assert (thirsty["excess"]["mean"], thirsty["excess"]["change"]) == (0, None)
    assert (plain["heat_c"]["mean"], plain["heat_c"]["reason"]) == (
        None,
        "There is no thermometer.",
    )
    assert plain.keys() == {"energy_j", "heat_c", "letters", "excess"}


@pytest.mark.parametrize("form", [(), ("--format", "markdown"), ("--format", "html")])
def test_each_report_shows_them(runs, form):
    shown = report(runs, *form)
    for words in ("energy (lower is better)", "3.00 J", "worse", "no thermometer"):
        assert words in shown


def test_csv_and_pyperf_have_them(runs):
    rows = csv.DictReader(io.StringIO(report(runs, "--format", "csv")))
    novel = [row for row in rows if row["scenario"] == "novel"]
    assert {row["energy_j"] for row in novel} == {"1.5", "3.0"}
    assert [float(row["letters"]) for row in novel] == [len(row["text"]) for row in novel]
    assert "thirsty: energy_j" in report(runs, "--format", "pyperf")


def test_a_comment_carries_them_to_compare(runs):
    comment = runs.folder / "comment.md"
    comment.write_text(report(runs, "--format", "markdown"), encoding="utf-8")
    assert "3.00 J" in printed("report", str(comment))
    compared = ("compare", str(comment), str(runs.folder / "later.jsonl"))
    assert "`plain` is better on energy" in printed(*compared)
    first = json.loads(printed(*compared, "--format", "json"))["measures"][0]
    assert (first["measure"]["key"], first["old_mean"], first["new_mean"]) == (
        "energy_j",
        1.5,
        0.75,
    )


def test_a_scorer_that_crashes_costs_only_its_own_measure(runs):
    flags = f"{SMALL} --sentences 1 --fidelity few --measures crash"
    (row,) = runs.tone("synthetic", flags, out="crash.jsonl")["backends"].values()
    assert (row["status"], row["measures"]["letters"]["n"]) == ("ok", 1)
    assert "exit status 3" in row["measures"]["luck"]["reason"]
    assert "Did you mean `crash`" in runs.refuses("run --model tone --measures crush")
