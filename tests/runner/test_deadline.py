"""`--budget` and `--quick`: the deadline, and the rule that stops a run whose results are clear."""

import json

import pytest

from bench._record.settings import Settings
from bench._runner import deadline
from bench._runner.deadline import Deadline, OutOfTime

FLAGS = "--quick --fidelity none"
SLOW_IN_EVERY_OTHER_ROUND = """
def warm_up(self):
    pathlib.Path(os.environ["TURNS"], str(os.getpid())).touch()

def synthesize(self, request):
    time.sleep(0.1 * (len(list(pathlib.Path(os.environ["TURNS"]).iterdir())) % 2))
    return super().synthesize(request)
"""


def hanging_from(request):
    return f"""
    calls = 0
    def synthesize(self, request):
        self.calls += 1
        time.sleep(600 * (self.calls >= {request}))
        return super().synthesize(request)
    """


def test_a_clear_difference_ends_the_run_early_with_a_wider_interval(bench):
    report = bench.tone("a=synthetic[ms=15],b=synthetic[ms=90]", FLAGS)
    (stop,), rounds = bench.lines("stopped"), report["settings"]["processes"]
    assert (stop["reason"], report["complete"]) == ("decided", True)
    assert 3 <= rounds < 10
    assert bench.lines("header")[0]["plan"]["stopping"] == {"first_look": 3, "early_share": 0.6}
    assert [row["skipped"] for row in report["backends"].values()] == [0, 0]
    early = report["comparisons"][0]
    assert (early["verdict"], early["rounds"]) == ("slower", rounds)

    header, *rest = (bench.folder / "run.jsonl").read_text().splitlines()
    fixed = json.loads(header)
    fixed["plan"]["stopping"] = None
    (bench.folder / "fixed.jsonl").write_text("\n".join([json.dumps(fixed), *rest]))
    assert early["low"] < bench.json("report fixed.jsonl")["comparisons"][0]["low"]


@pytest.mark.slow
def test_time_goes_to_the_open_comparison_and_every_reader_agrees(bench):
    bench.add_backend(SLOW_IN_EVERY_OTHER_ROUND)
    (turns := bench.folder / "turns").mkdir()
    bench.environment["TURNS"] = str(turns)
    (bench.folder / "few.txt").write_text("".join(f"Tone {'x' * n}.\n" for n in range(12)))
    backends = "a=synthetic[ms=55],clear=synthetic[ms=2],open=planted[ms=5]"
    report = bench.tone(backends, f"{FLAGS} --corpus few.txt --scenarios revisit")
    counts = {label: row["novel"]["n"] for label, row in report["backends"].items()}
    assert counts["clear"] < counts["open"] == counts["a"]
    assert "`clear` needed fewer rounds" in " ".join(report["warnings"])

    (bench.folder / "comment.md").write_text(bench("report run.jsonl --format markdown").stdout)
    posted = bench.json("report comment.md")["comparisons"]
    for own, theirs in zip(report["comparisons"][:6], posted, strict=False):
        for key in ("low", "mean_high"):
            assert theirs[key] == pytest.approx(own[key], rel=1e-3)
    assert bench.json("decide comment.md")["groups"][0]["leader"] == "clear"
    assert bench.json("compare run.jsonl comment.md")["tripped"] == []


@pytest.mark.slow
def test_given_counts_are_kept_while_there_is_time(bench):
    report = bench.tone("a=synthetic[ms=1],b=synthetic[ms=30]", f"{FLAGS} --sentences 1")
    assert (report["backends"]["b"]["novel"]["n"], bench.lines("stopped")) == (4, [])


@pytest.mark.slow
def test_a_round_that_does_not_fit_is_shortened_for_all_alike(bench):
    flags = "--budget 7 --processes 3 --sentences 30 --scenarios repeat,revisit --fidelity none"
    report = bench.tone("a=synthetic[ms=50],b=synthetic[ms=100]", flags)
    counts = {row[s]["n"] for row in report["backends"].values() for s in ("novel", "revisit")}
    assert len(counts) == 1
    assert 0 < counts.pop() < 30
    assert max(sample["at_s"] for sample in bench.lines("sample")) < 7
    assert "The deadline came before" in report["warnings"][0]


@pytest.mark.slow
def test_an_interrupted_run_resumes_without_what_the_deadline_left_out(bench):
    flags = "--budget 15 --sentences 40 --scenarios novel --fidelity none"
    bench.tone("a=synthetic[ms=50],b=synthetic[ms=100]", flags)
    record, second = bench.folder / "run.jsonl", '"round":1,'
    first_round, _, rest = record.read_text().partition(second)
    record.write_text(first_round + second + rest.splitlines(keepends=True)[0])
    before = [sample for sample in bench.lines("sample") if sample["scenario"] == "novel"]
    assert 0 < len(before) < 80
    bench("run --resume run.jsonl")
    rounds = [process["round"] for process in bench.lines("process")]
    assert (rounds.count(0), max(rounds) > 1) == (2, True)


def test_a_hung_start_leaves_time_for_the_others(bench):
    bench.add_backend(hanging_from(1))
    rows = bench.tone("planted,synthetic", "--budget 4 --fidelity none", status=1)["backends"]
    assert [row["status"] for row in rows.values()] == ["timeout", "ok"]
    assert "Raise --budget" in rows["planted"]["reason"]


@pytest.mark.slow
def test_more_starts_than_fit_leave_time_for_those_that_did(bench):
    backends = ",".join(f"{label}=synthetic[ms=1000]" for label in "abcdefg")
    rows = bench.tone(backends, "--budget 12 --fidelity none", status=1)["backends"]
    assert [rows[label]["status"] for label in "abg"] == ["ok", "ok", "timeout"]


@pytest.mark.slow
def test_a_request_that_the_deadline_cuts_off_is_named(bench):
    bench.add_backend(hanging_from(5))
    report = bench.tone("planted", "--budget 2 --fidelity none")
    assert report["backends"]["planted"]["novel"]["n"] == 1
    assert "cut `planted` off" in report["warnings"][0]


@pytest.mark.slow
def test_the_deadline_covers_preparation(bench):
    bench.add_backend("def check(self): time.sleep(600)")
    refusal = bench("run --model tone --backends planted --budget 0.1", status=1).stderr
    assert "ran out before anything could be timed" in refusal


@pytest.mark.parametrize(("budget_s", "left_s"), [(None, 180), (240, -60)])
def test_only_the_deadline_of_quick_gives_way_to_a_long_download(monkeypatch, budget_s, left_s):
    monkeypatch.setattr(deadline.time, "monotonic", lambda: 0)
    made = deadline.Deadline(Settings.of(quick=True, budget_s=budget_s))
    monkeypatch.setattr(deadline.time, "monotonic", lambda: 300)
    made.leave_time_to_measure()
    assert made.left_s == left_s


def test_time_spent_on_grading_is_not_cut_off(monkeypatch):
    now = [0.0]
    monkeypatch.setattr("bench._runner.deadline.time.monotonic", lambda: now[0])
    deadline = Deadline(Settings.of(budget_s=10))
    with deadline.excusing():
        now[0] = 100
        deadline.check()
    deadline.check()
    now[0] = 116
    with pytest.raises(OutOfTime):
        deadline.check()
