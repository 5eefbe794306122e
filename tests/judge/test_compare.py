import random
import statistics

import pytest
from msgspec.structs import replace

from bench._digest.digesting import make_digest
from bench._digest.sounds import Sound
from bench._judge.audio_change import audio_change
from bench._judge.comparing import compare_runs
from bench._record.record import read_record
from records import Costs, write_run

OLD = {"cpu": Costs(100, 100, noise=0.01)}


@pytest.fixture
def compare(bench):
    def run(new, flags="", status=0, **others):
        write_run(bench.folder / "old.jsonl", OLD)
        write_run(bench.folder / "new.jsonl", new, seed=1, **others)
        done = bench(f"compare old.jsonl new.jsonl {flags}", status)
        return " ".join((done.stdout + done.stderr).split())

    return run


@pytest.mark.parametrize(
    ("new", "flags", "status", "message"),
    [
        (Costs(100, 100, noise=0.01), "--fail-slower 5 --fail-memory 5", 0, "No change"),
        (Costs(120, 100), "", 0, "`cpu` is slower on new sentences."),
        (Costs(120, 100), "--fail-slower 10", 1, "1.20× slower on new sentences"),
        (Costs(120, 100), "--fail-slower 30", 0, "1.20×"),
        (Costs(100, 100, rss=5 << 28), "--fail-memory 10", 1, "25% more host memory"),
        (Costs(100, 100, rss=5 << 28), "--fail-slower 10", 0, "+25%"),
        (Costs(50, 50, grade="broken"), "--fail-slower 10", 1, "now graded broken"),
        (Costs(50, 50, status="fallback"), "--fail-memory 10", 1, "now fallback"),
        (Costs(100, 100, long_extra=200), "--fail-slower 90", 1, "2.00× slower"),
        (Costs(100, 100, grade="broken", rss=2 << 30), "", 1, "broken; `cpu` has +100% host"),
        (Costs(125, 125, noise=0.6), "--fail-slower 5", 3, "too noisy to trip"),
    ],
)
def test_gates(compare, new, flags, status, message):
    assert message in compare({"cpu": new}, flags, status)


@pytest.mark.parametrize("other", [{"sentences": 4}, {"kind": "real"}])
def test_unlike_workloads_are_refused(compare, other):
    assert "workloads differ" in compare(OLD, status=2, **other)


def test_a_gate_does_not_pass_for_want_of_evidence(bench):
    whole = write_run(bench.folder / "gpu.jsonl", {"cpu": Costs(100, 100, reserved=1 << 30)})
    (bench.folder / "cut.jsonl").write_bytes(whole.read_bytes()[:-20])
    write_run(bench.folder / "blind.jsonl", OLD)
    write_run(bench.folder / "failed.jsonl", {"cpu": Costs(1, 1, status="failed")})
    for runs, message in (
        ("gpu.jsonl cut.jsonl", "unfinished"),
        ("gpu.jsonl blind.jsonl", "no GPU reserved memory figure"),
        ("failed.jsonl failed.jsonl", "No backend was measured"),
    ):
        assert message in bench(f"compare {runs} --fail-memory 5", status=1).stdout


def test_a_gate_with_one_round_cannot_tell(compare):
    assert "too few samples for an interval" in compare(OLD, "--fail-slower 5", status=3, rounds=1)


def test_what_differed_is_listed_and_unlike_hardware_is_warned_of(compare):
    shown = compare(
        {"renamed": Costs(100, 100, settings={"tf32": True})}, gpu="Other", torch="2.13"
    )
    for expected in ("hardware differs", "torch 2.9.1 2.13", "cpu: tf32 – True", "cpu → renamed"):
        assert expected in shown


def test_drift_between_runs_is_not_called_a_change(tmp_path):
    """Each run has a drift as large as that of its rounds, which no pairing can cancel."""
    chance = random.Random(0)

    def drifting(number):
        ms = 100 * chance.lognormvariate(0, 0.05)
        costs = {"cpu": Costs(ms, ms, noise=0.05)}
        path = write_run(tmp_path / f"{number}.jsonl", costs, rounds=8, sentences=1, seed=number)
        return make_digest(read_record(path))

    changes = (compare_runs(drifting(n), drifting(n + 1000), 0.03) for n in range(1, 201))
    assert (
        statistics.fmean(c.backends[0].times[0].verdict in ("faster", "slower") for c in changes)
        < 0.08
    )


@pytest.mark.parametrize(("ms", "grade"), [(1000, "matches"), (5000, "broken")])
def test_a_brief_sentence_of_a_varying_voice_may_be_half_as_long(tmp_path, ms, grade):
    write_run(tmp_path / "run.jsonl", OLD)
    (variant,) = make_digest(read_record(tmp_path / "run.jsonl")).variants
    others = {"a": Sound(4000), "b": Sound(4000)}
    old, new = (
        replace(variant, varies=True, sounds=others | {"c": Sound(n)}) for n in (ms, ms // 2)
    )
    assert audio_change(old, new).grade == grade
