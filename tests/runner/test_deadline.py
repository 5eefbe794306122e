"""`--budget` and `--quick`: the deadline."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench._record.events import Process, Sample, Stopped
from bench._record.record import read_record
from bench._record.settings import Settings
from bench._runner.budget import Budget, OutOfTime
from simulator import Simulation

RUN = "run --fidelity none --backends"
GRACE_S = 5.1
"""What a step under way at the deadline has, and a tenth of a second until that is noticed."""


def novel_counts(report):
    return {label: row["novel"]["n"] for label, row in report["backends"].items()}


def test_given_counts_are_kept_while_there_is_time(simulation):
    report = simulation.report(f"{RUN} a=planted[ms=1],b=planted[ms=30] --quick --sentences 1")
    assert (novel_counts(report)["b"], simulation.record.all(Stopped)) == (4, [])


def test_a_round_that_does_not_fit_is_shortened_for_all_alike(simulation):
    flags = "--budget 7 --processes 3 --sentences 30 --scenarios repeat,revisit"
    report = simulation.report(f"{RUN} a=planted[ms=50],b=planted[ms=100] {flags}")
    counts = {row[s]["n"] for row in report["backends"].values() for s in ("novel", "revisit")}
    assert len(counts) == 1
    assert 0 < counts.pop() < 30
    assert 6 < simulation.now < 7
    assert "The deadline came before" in report["warnings"][0]


@settings(max_examples=40)
@given(
    budget_s=st.integers(5, 120),
    ms=st.integers(100, 5000),
    load_s=st.integers(0, 30),
    hang_at=st.integers(1, 40),
)
def test_no_run_outlasts_its_budget(tmp_path_factory, budget_s, ms, load_s, hang_at):
    other = f"planted[ms={ms},load_s={load_s},hang_at={hang_at},stall_rate=0.05]"
    with Simulation(tmp_path_factory.mktemp("run")) as simulation:
        record = simulation.run(f"{RUN} a=planted[ms=500,noise=0.3],b={other} --budget {budget_s}")
    assert record.complete
    assert simulation.now <= budget_s + GRACE_S


def test_an_interrupted_run_resumes_without_what_the_deadline_left_out(simulation):
    flags = "--budget 15 --sentences 40 --scenarios novel"
    simulation.run(f"{RUN} a=planted[ms=50],b=planted[ms=100] {flags}")
    record, second = simulation.out, '"round":1,'
    first_round, _, rest = record.read_text().partition(second)
    record.write_text(first_round + second + rest.splitlines(keepends=True)[0])
    assert 0 < sum(s.scenario == "novel" for s in read_record(record).all(Sample)) < 80
    simulation.printed(f"run --resume {record}")
    rounds = [process.round for process in read_record(record).all(Process)]
    assert (rounds.count(0), max(rounds) > 1) == (2, True)


def test_a_hung_start_leaves_the_rest_of_the_time_to_the_others(simulation):
    report = simulation.report(f"{RUN} hung=planted[hang_at=1],ok=planted --budget 100", status=1)
    assert [row["status"] for row in report["backends"].values()] == ["timeout", "ok"]
    assert "Raise --budget" in report["backends"]["hung"]["reason"]
    assert simulation.record.all(Sample)[0].at_s == pytest.approx(105 * 2 / 3, abs=0.5)
    assert report["settings"]["processes"] == 6, "the hang is not expected again"


def test_more_starts_than_fit_leave_time_for_those_that_did(simulation):
    backends = ",".join(f"{label}=planted[ms=1000]" for label in "abcdefg")
    rows = simulation.report(f"{RUN} {backends} --budget 12", status=1)["backends"]
    assert [rows[label]["status"] for label in "abg"] == ["ok", "ok", "timeout"]


def test_a_request_that_the_deadline_cuts_off_is_named_and_the_rest_graded(simulation):
    report = simulation.report("run --backends cut=planted[hang_at=5] --budget 2")
    assert novel_counts(report) == {"cut": 1}
    assert report["backends"]["cut"]["fidelity"]["grade"] == "matches"
    assert "cut `cut` off" in report["warnings"][0]
    assert simulation.now == pytest.approx(2 + GRACE_S, abs=0.1)


def test_a_real_worker_that_hangs_is_cut_off_and_the_deadline_covers_preparation(bench):
    bench.add_backend("def check(self): time.sleep(600)")
    refusal = bench("run --model tone --backends planted --budget 0.1", status=1).stderr
    assert "ran out before anything could be timed" in refusal


def test_quick_gives_way_to_a_long_download_and_leaves_three_minutes(simulation):
    simulation.download_s = 300
    record = simulation.run(f"{RUN} a=planted[ms=4000],b=planted[ms=4000] --quick")
    assert [stop.reason for stop in record.all(Stopped)] == ["deadline"]
    assert 300 + 120 < simulation.now < 300 + 180


def test_quick_lets_each_backend_speak_however_slowly_it_starts(simulation):
    report = simulation.report(f"{RUN} a=planted[load_s=500],b=planted[load_s=500] --quick")
    assert novel_counts(report) == {"a": 2, "b": 2}


def test_quick_is_firm_once_there_is_a_result(simulation):
    record = simulation.run(f"{RUN} planted[odd_ms=500000] --quick")
    assert [stop.cut_off for stop in record.all(Stopped)] == ["planted[odd_ms=500000]"]
    assert simulation.now == pytest.approx(240 + GRACE_S, abs=0.1)


def test_a_budget_gives_way_to_no_download(simulation):
    simulation.download_s = 300
    with pytest.raises(OutOfTime):
        simulation.run(f"{RUN} planted --quick --budget 240")
    assert simulation.now == pytest.approx(240 + GRACE_S, abs=0.1)


def test_time_spent_on_grading_is_not_cut_off(simulation):
    budget = Budget(Settings.of(budget_s=10))
    with budget.grading():
        simulation.now = 100
        assert not budget.is_overdue
    assert not budget.is_overdue
    simulation.now = 116
    assert budget.is_overdue
