"""That each check runs and reports. Whether its target is met is for `bench calibrate` to say."""

import json
import math
import subprocess
import sys
from types import SimpleNamespace

import pytest

from bench._analysis.stats.ratio import Cluster, estimate
from bench._calibrate import agreement, verdicts
from bench._calibrate.check import agrees, false_rate, true_rate
from bench._calibrate.planted import _judge_steps
from bench._calibrate.verdicts import _ask_pyperf, _judge_searches
from bench._plan.size import Size
from bench._registry import Registry
from bench._runner.observer import Observer
from simulator import Simulation


def calibrate(bench, flags):
    with bench.start(f"calibrate {flags} --format json") as process:
        checks = json.loads(process.communicate()[0])["checks"]
    assert process.returncode == any(check["met"] is False for check in checks)
    return checks


def test_the_spike_check(bench):
    (spike,) = calibrate(bench, "--only spike")
    assert spike["figures"]["found_mib"] == pytest.approx(200, rel=0.05)
    assert spike["met"]


def test_pyperfs_answer_is_read_the_right_way_round():
    assert _ask_pyperf((0.2, 20), Size(2, 6)) == "slower"


def test_every_check_reports_and_few_trials_are_not_judged(bench):
    checks = calibrate(bench, "--quick --comparisons 1 --only costs,overhead,verdicts,power,gate")
    by_name = {check["name"]: check for check in checks}
    assert len(checks) == 13
    assert all(check["figures"] for check in checks)
    rates = ("false verdicts", "10% slowdown found, at noise up to 0.12")
    assert [by_name[name]["met"] for name in rates] == [None, None]


@pytest.mark.parametrize(
    ("ratios", "met"),
    [
        ([1.0, 1.01, 0.99, 1.005], True),
        ([1.1, 1.11, 1.09, 1.1], False),
        ([0.9, 1.5, 1.0, 1.3], None),
        ([1.0], None),
        ([1.02, 1.04, 1.03, 1.05], None),
    ],
)
def test_agreement_is_met_only_when_it_is_shown(ratios, met):
    assert agrees("x", estimate([Cluster.of([math.log(r)]) for r in ratios])).met is met


@pytest.mark.parametrize(
    ("bias", "noise", "met"),
    [(0.019, 0.01, True), (0.019, 0.05, None), (0.06, 0.01, False), (0.06, 0.2, None)],
)
def test_noise_does_not_excuse_an_overstated_gain(bias, noise, met):
    errors = [bias - noise, bias + noise] * 10
    assert _judge_searches([True] * 20, [0.4] * 20, errors)[-1].met is met


@pytest.mark.parametrize(
    ("shares", "met"), [([0.39, 0.41], True), ([0.3, 0.68], None), ([0.59, 0.61], False)]
)
def test_a_search_is_cheap_only_when_that_is_shown(shares, met):
    assert _judge_searches([True] * 10, shares * 5, [])[1].met is met


@pytest.mark.parametrize(
    ("wrong", "trials", "met"),
    [(1, 100, True), (0, 59, True), (5, 100, None), (0, 20, None), (0, 0, None), (10, 100, False)],
)
def test_a_rate_is_met_only_when_it_is_shown(wrong, trials, met):
    is_wrong = [trial < wrong for trial in range(trials)]
    assert false_rate("x", is_wrong).met is met
    assert true_rate("x", [not each for each in is_wrong], 0.95).met is met


@pytest.mark.parametrize(
    ("flat", "leaky", "met"),
    [("steady", "undecided", True), ("undecided", "undecided", None), ("steady", "steady", False)],
)
def test_a_soak_too_noisy_to_see_anything_has_not_seen_the_leak(flat, leaky, met):
    assert _judge_steps(flat, leaky).met is met


def test_the_planted_faults_get_the_right_verdicts(bench):
    stalls, text, shape, leak = (check["met"] for check in calibrate(bench, "--only faults"))
    assert (text, shape, leak) == (True, True, True)
    assert stalls is not False  # A busy machine may leave it undecided.


def test_a_model_is_held_against_its_bare_script(bench, monkeypatch):
    bench.add_module("bare", "import json, sys; print([1e6 for _ in json.load(sys.stdin)])")
    monkeypatch.setenv("PYTHONPATH", bench.environment["PYTHONPATH"])
    monkeypatch.setattr(agreement, "bare_scripts", lambda: {"tone": {"synthetic": "bare"}})
    (check,) = agreement.check_agreement(Registry.discover().model("tone"), 2, Observer())
    assert check.name == "tone on synthetic, over a bare script"
    assert check.figures["low"] <= check.figures["ratio"] < 0.5


@pytest.mark.parametrize("backend", ["cpu", "onnx"])
def test_kokoros_bare_script_times_each_text(backend):
    texts = (each.text for each in Registry.discover().corpora["short"].sentences())
    command = [sys.executable, "-m", agreement.bare_scripts()["kokoro"][backend], backend, "1"]
    printed = subprocess.check_output(command, input=json.dumps([min(texts, key=len)]), text=True)
    (ms,) = json.loads(printed.splitlines()[-1])
    assert ms > 0


def test_the_stopping_rule_is_tried_on_runs_that_look_several_times(monkeypatch, tmp_path_factory):
    elapsed = []

    def simulated(variants, processes=None, budget_s=None):
        backends = ",".join(f"{label}=planted[noise=0.1]" for label in variants)
        size = f"--processes {processes}" if processes else f"--budget {budget_s:.0f}"
        with Simulation(tmp_path_factory.mktemp("run")) as simulation:
            record = simulation.run(
                f"run --backends {backends} --scenarios novel --fidelity none {size}"
            )
        elapsed.append(simulation.now)
        return record

    monkeypatch.setattr(verdicts, "planted", simulated)
    monkeypatch.setattr(verdicts, "time", SimpleNamespace(monotonic=lambda: sum(elapsed)))
    wrong, _, rounds = verdicts.check_stopping(2, Observer())
    assert wrong.figures["of"] == 2
    assert rounds.figures["rounds"] >= 3
