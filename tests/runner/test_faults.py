"""A worker that misbehaves becomes a row, and the others finish."""

import pytest

from command import SMALL


def failing(bench, backend, flags=""):
    report = bench.tone(f"good=synthetic,bad={backend}", f"{SMALL} --processes 2 {flags}", status=1)
    good, bad = report["backends"].values()
    assert (good["status"], good["novel"]["n"]) == ("ok", 4)
    assert report["comparisons"] == []
    assert report["complete"]
    return bad


@pytest.mark.parametrize(
    ("how", "status", "reason"),
    [
        ("crash", "failed", "exit status 70"),
        ("hang", "timeout", "3 s"),
        ("flood", "failed", "printed over"),
    ],
)
def test_planted_faults(bench, how, status, reason):
    bad = failing(bench, f"synthetic[fail={how},fail_after=4]", "--timeout 3")
    assert (bad["status"], bad["novel"]["n"]) == (status, 1)
    assert reason in bad["reason"]
    second = bench.lines("header")[0]["plan"]["rounds"][0]["novel"][1]
    assert (bad["failure"]["phase"], bad["failure"]["sentence"]) == ("novel", second)
    assert f"planted {how}" in bad["failure"]["log"]
    assert (bench.folder / "run.jsonl").stat().st_size < 50_000


def test_even_a_brief_spike_passes_the_memory_limit(bench):
    bad = failing(bench, "synthetic[spike_mb=300]", "--memory-limit 200M")
    assert (bad["status"], bad["failure"]["phase"]) == ("out-of-memory", "first")


@pytest.mark.parametrize(
    ("statement", "status", "log"),
    [
        ("raise ValueError('no such tensor')", "failed", "ValueError: no such tensor"),
        ("raise RuntimeError('HIP out of memory.')", "out-of-memory", "HIP"),
        ("import ctypes; ctypes.string_at(0)", "failed", "Segmentation fault"),
    ],
)
def test_a_fault_while_loading(bench, statement, status, log):
    bench.add_backend(f"def load(self, form):\n    {statement}")
    bad = failing(bench, "planted")
    assert (bad["status"], bad["failure"]["phase"]) == (status, "load")
    assert log in bad["failure"]["log"]


def test_a_late_fallback_voids_the_samples_before_it(bench):
    bench.add_backend("""
        def evidence(self):
            return bench.Evidence({}, fallback="It ran on the CPU." if self._requests > 3 else None)
    """)
    bad = failing(bench, "planted")
    assert (bad["status"], bad["reason"], bad["novel"]["n"]) == (
        "fallback",
        "It ran on the CPU.",
        0,
    )


def test_a_check_that_crashes_takes_no_other_backend_with_it(bench):
    bench.add_backend("def check(self):\n    os.abort()")
    report = bench.tone("planted,synthetic", status=1)
    assert [b["status"] for b in report["backends"].values()] == ["unavailable", "ok"]


def test_a_default_that_breaks_is_not_dropped_in_silence(bench):
    bench.add_backend("def check(self):\n    os.abort()", spec="default=True")
    report = bench.run(f"--model tone {SMALL}")
    assert "`planted` was left out" in report["warnings"][0]


def test_a_worker_that_meets_a_full_disk_is_not_blamed(bench):
    bench.add_backend("""
        def warm_up(self):
            with open(os.environ["TARGET"], "w") as file:
                file.write("a compiled kernel")
    """)
    bench.environment["TARGET"] = "/dev/full"
    stopped = bench(f"run --model tone --backends planted {SMALL} --out run.jsonl", status=1)
    assert "No space left" in stopped.stderr
    bench.environment["TARGET"] = "/dev/null"
    bench("run --resume run.jsonl")
    assert bench.json("report run.jsonl")["backends"]["planted"]["novel"]["n"] == 2


def test_what_a_library_prints_or_reads_disturbs_nothing(bench):
    bench.add_backend("""
        def synthesize(self, request):
            os.write(1, b'{"result": 1, "bytes": 0}\\n')
            assert sys.stdin.read() == ""
            warnings.warn("switching to native kernels")
            return request
    """)
    bench.add_module(
        "sitecustomize", "import sys\nif '-u' in sys.orig_argv: print('hello', end='')"
    )
    done = bench(f"run --model tone --backends planted {SMALL} --out run.jsonl")
    assert "result" not in done.stdout + done.stderr
    planted = bench.json("report run.jsonl")["backends"]["planted"]
    assert planted["runtime_warnings"] == ["switching to native kernels"]
