"""That each check runs and reports. Whether its target is met is for `bench calibrate` to say."""

import json

import pytest

from bench._calibrate.agreement import _judge
from bench._calibrate.verdicts import _ask_pyperf
from bench._plan.size import Size


def calibrate(bench, flags):
    with bench.start(f"calibrate {flags} --format json") as process:
        checks = json.loads(process.communicate()[0])["checks"]
    assert process.returncode == any(check["met"] is False for check in checks)
    return checks


@pytest.mark.slow
def test_the_spike_check(bench):
    (spike,) = calibrate(bench, "--only spike")
    assert spike["figures"]["found_mib"] == pytest.approx(200, rel=0.05)
    assert spike["met"]


def test_pyperfs_answer_is_read_the_right_way_round():
    assert _ask_pyperf((0.2, 20), Size(2, 6)) == "slower"


@pytest.mark.slow
def test_every_check_reports_and_few_trials_are_not_judged(bench):
    checks = calibrate(
        bench, "--quick --comparisons 1 --only costs,overhead,verdicts,power,gate,kokoro"
    )
    by_name = {check["name"]: check for check in checks}
    assert len(checks) == 15
    assert all(check["figures"] for check in checks)
    assert by_name["false verdicts"]["met"] is by_name["10% slowdown found"]["met"] is None


@pytest.mark.parametrize(
    ("ratios", "met"),
    [
        ([1.0, 1.01, 0.99, 1.005], True),
        ([1.1, 1.11, 1.09, 1.1], False),
        ([0.9, 1.5, 1.0, 1.3], None),
        ([1.0], None),
    ],
)
def test_agreement_is_met_only_when_it_is_shown(ratios, met):
    harness = {(index, "s"): ratio for index, ratio in enumerate(ratios)}
    assert _judge("x", harness, dict.fromkeys(harness, 1.0)).met is met


@pytest.mark.slow
def test_the_planted_faults_get_the_right_verdicts(bench):
    assert [check["met"] for check in calibrate(bench, "--only faults")] == [True] * 4


@pytest.mark.slow
def test_the_stopping_rule_is_tried_on_runs_that_look_several_times(bench):
    verdicts, _, rounds = calibrate(bench, "--only stopping --comparisons 2")
    assert verdicts["figures"]["of"] == 2
    assert rounds["figures"]["rounds"] >= 3
