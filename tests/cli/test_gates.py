"""`--fail-slower` and `--fail-memory` on `bench run`."""

import pytest

from bench import api
from records import Costs, write_run

BASE = Costs(100, 100)


@pytest.mark.parametrize(
    ("costs", "flags", "status", "said"),
    [
        (
            Costs(150, 100),
            "--fail-slower 10",
            1,
            "`new` is 1.50× slower than `old` on new sentences, in total.",
        ),
        (Costs(150, 100), "--fail-slower 60", 0, "No gate tripped."),
        (Costs(150, 100), "--fail-memory 0", 0, "No gate tripped."),
        (Costs(100, 100, rss=2 << 30), "--fail-memory 10", 1, "100% more host memory"),
        (Costs(50, 50, grade="broken"), "--fail-slower 10", 1, "`new` is graded broken."),
        (Costs(50, 50, status="failed"), "--fail-memory 10", 1, "`new` has the status failed."),
    ],
)
def test_each_variant_is_held_against_its_baseline(bench, costs, flags, status, said):
    write_run(bench.folder / "run.jsonl", {"old": BASE, "new": costs})
    assert said in bench(f"run --resume run.jsonl {flags}", status).stderr


def test_without_a_limit_there_is_no_gate(bench):
    path = write_run(bench.folder / "run.jsonl", {"old": BASE, "new": Costs(150, 100)})
    assert "gate" not in bench("run --resume run.jsonl").stderr
    assert api.load(path)["gate"] is None
    assert api.run(path, resume=True, fail_slower=10)["gate"]["tripped"]


def test_a_projects_limit_reaches_the_status_the_record_and_the_comment(bench):
    (bench.folder / "bench.toml").write_text("[run]\nfail-slower = 10")
    flags = "--processes 2 --sentences 1 --scenarios novel"
    report = bench.tone("old=synthetic[ms=0],new=synthetic[fail=crash]", flags, status=1)
    assert "`new` has the status failed." in report["gate"]["tripped"]
    comment = bench("report run.jsonl --format markdown").stdout.partition("<details>")[0]
    assert "**A gate tripped.**" in comment
    assert " --fail-slower 10" in comment
