"""A worker that misbehaves becomes a row, and the others finish."""

import pytest

from command import SMALL, Bench

FAULTS = """
    def load(self, form):
        match self.context.options["fault"]:
            case "error":
                raise ValueError("no such tensor")
            case "full-gpu":
                raise RuntimeError("HIP out of memory.")
            case "segfault":
                import ctypes
                ctypes.string_at(0)
        super().load(form)

    def evidence(self):
        return bench.Evidence({}, fallback="It ran on the CPU." if self._requests > 3 else None)
"""


def run_beside_a_good_one(bench, backends, flags):
    """Keep each bad backend's row in `bench.rows`."""
    report = bench.tone(f"good=synthetic,{backends}", f"{SMALL} --processes 2 {flags}", status=1)
    bench.rows = report["backends"]
    good = bench.rows.pop("good")
    assert (good["status"], good["novel"]["n"]) == ("ok", 4)
    assert report["comparisons"] == []
    assert report["complete"]
    return bench


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("faulty"))
    bench.add_backend(FAULTS, "options=[*base.options, bench.Option('fault', str, '', '')]")
    backends = [
        *(f"{how}=synthetic[fail={how},fail_after=4]" for how in ("crash", "flood")),
        *(f"{fault}=planted[fault={fault}]" for fault in ("error", "full-gpu", "segfault")),
        "spike=synthetic[spike_mb=300]",
        "late=planted",
    ]
    return run_beside_a_good_one(bench, ",".join(backends), "--memory-limit 200M")


@pytest.fixture
def hung(bench):
    """A run of its own: on a busy machine, so short a timeout could hit the other faults first."""
    return run_beside_a_good_one(bench, "hang=synthetic[fail=hang,fail_after=4]", "--timeout 3")


@pytest.mark.parametrize(
    ("run", "how", "status", "reason"),
    [
        ("faulty", "crash", "failed", "exit status 70"),
        ("hung", "hang", "timeout", "3 s"),
        ("faulty", "flood", "failed", "printed over"),
    ],
)
def test_planted_faults(request, run, how, status, reason):
    bench = request.getfixturevalue(run)
    bad = bench.rows[how]
    assert (bad["status"], bad["novel"]["n"]) == (status, 1)
    assert reason in bad["reason"]
    second = bench.lines("header")[0]["plan"]["rounds"][0]["novel"][1]
    assert (bad["failure"]["phase"], bad["failure"]["sentence"]) == ("novel", second)
    assert f"planted {how}" in bad["failure"]["log"]
    assert (bench.folder / "run.jsonl").stat().st_size < 50_000


def test_even_a_brief_spike_passes_the_memory_limit(faulty):
    bad = faulty.rows["spike"]
    assert (bad["status"], bad["failure"]["phase"]) == ("out-of-memory", "first")


@pytest.mark.parametrize(
    ("fault", "status", "log"),
    [
        ("error", "failed", "ValueError: no such tensor"),
        ("full-gpu", "out-of-memory", "HIP"),
        ("segfault", "failed", "Segmentation fault"),
    ],
)
def test_a_fault_while_loading(faulty, fault, status, log):
    bad = faulty.rows[fault]
    assert (bad["status"], bad["failure"]["phase"]) == (status, "load")
    assert log in bad["failure"]["log"]


def test_a_late_fallback_voids_the_samples_before_it(faulty):
    bad = faulty.rows["late"]
    assert (bad["status"], bad["reason"]) == ("fallback", "It ran on the CPU.")
    assert bad["novel"]["n"] == 0


def test_a_check_that_crashes_takes_no_other_backend_with_it(bench):
    bench.add_backend("def check(self):\n    os.abort()")
    report = bench.tone("planted,synthetic", status=1)
    assert [b["status"] for b in report["backends"].values()] == ["unavailable", "ok"]


def test_a_default_that_breaks_is_not_dropped_in_silence(bench):
    bench.add_backend("def check(self):\n    os.abort()", spec="default=True")
    report = bench.run(f"--model tone {SMALL}")
    assert "`planted` was left out" in " ".join(report["warnings"])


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


def test_a_deep_traceback_leaves_the_runtimes_own_message_in_the_log(bench):
    calls = "".join(f"def f{n}():\n    return 1 + f{n + 1}()\n" for n in range(30))
    fails = (
        "def f30():\n    print('MIOpen(HIP): Error [Compile]')\n    raise RuntimeError('status')\n"
    )
    (bench.folder / "tts.py").write_text(f"{calls}{fails}def speak(text):\n    f0()\n")
    said = bench("run --backends 'function[call=tts.py:speak]' --quick", status=1).stderr
    assert "MIOpen(HIP): Error [Compile]" in said
