"""Whatever stops a run, its record can be read and completed, and no worker is left."""

import resource
import shutil
import signal
from collections import Counter, defaultdict
from pathlib import Path

import psutil
import pytest

from command import SMALL, Bench, wait_for

BACKENDS = "a=synthetic[ms=20],b=synthetic[ms=20]"
RUN = f"run --model tone --backends {BACKENDS} --processes 2 --sentences 2"


def assert_whole(bench, record="run.jsonl"):
    report = bench.json(f"report {record}")
    assert (report["complete"], report["edited"]) == (True, False)
    for backend in report["backends"].values():
        assert [backend[name]["n"] for name in ("novel", "repeat", "revisit")] == [4, 4, 4]
        assert (backend["restart"]["seen"]["n"], backend["fidelity"]["grade"]) == (2, "matches")
    variants = {process["id"]: process["variant"] for process in bench.lines("process", record)}
    histories, taken = defaultdict(list), Counter()
    for sample in bench.lines("sample", record):
        history, scenario, sentence = (
            histories[sample["process"]],
            sample["scenario"],
            sample["sentence"],
        )
        if scenario not in ("first", "warm-up", "primer"):
            assert len(history) >= 3
            assert (sentence in history) == (scenario in ("repeat", "revisit"))
            assert (history[-1] == sentence) == (scenario == "repeat")
            assert scenario != "seen-shape" or sample["output_seen"]
            taken[variants[sample["process"]], scenario, sentence] += 1
        history.append(sentence)
    assert set(taken.values()) == {1}


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def has_samples(bench, count):
    return (bench.folder / "run.jsonl").exists() and len(bench.lines("sample")) >= count


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_run_resumes(bench, stop, status):
    (bench.folder / "mine.txt").write_text("".join(f"Line {n}.\n" for n in range(50)))
    # A test runner in the background may have inherited an ignored SIGINT.
    heed = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with bench.start(f"{RUN} --corpus mine.txt --out run.jsonl", **heed) as runner:
        wait_for(lambda: has_samples(bench, 9))
        family = psutil.Process(runner.pid).children(recursive=True)
        runner.send_signal(stop)
        progress = runner.communicate()[1]
    assert runner.returncode == status
    assert stop == signal.SIGKILL or "bench run --resume run.jsonl" in progress
    wait_for(lambda: all(map(has_ended, family)))
    kept = bench.lines("sample")
    assert "incomplete" in bench("report run.jsonl").stdout

    (bench.folder / "elsewhere").mkdir()
    Bench(bench.folder / "elsewhere")("run --resume ../run.jsonl")
    assert bench.lines("sample")[: len(kept)] == kept
    assert_whole(bench)


def test_a_shutdown_that_reaches_the_workers_first_is_an_interruption(bench):
    with bench.start(f"{RUN} --out run.jsonl") as runner:
        wait_for(lambda: has_samples(bench, 9))
        workers = [p for p in psutil.Process(runner.pid).children() if "-u" in p.cmdline()]
        for worker in workers:
            worker.terminate()
        wait_for(lambda: all(map(has_ended, workers)))
        runner.terminate()
        runner.communicate()
    assert (runner.returncode, bench.lines("failure")) == (130, [])


def test_a_killed_runner_leaves_no_hung_worker_or_child_or_folder(bench):
    bench.add_backend("""
        def synthesize(self, request):
            subprocess.Popen(["sleep", "600"], start_new_session=True)
            pathlib.Path(os.environ["SIGN"]).write_text(os.getcwd())
            import ctypes
            ctypes.PyDLL(None).sleep(600)  # Holding the interpreter lock.
    """)
    sign = bench.folder / "sign"
    bench.environment["SIGN"] = str(sign)
    with bench.start(f"run --model tone --backends planted {SMALL} --out run.jsonl") as runner:
        folder = Path(wait_for(lambda: sign.exists() and sign.read_text()))
        bench.environment["BENCH_CACHE_DIR"] = str(bench.folder / "another cache")
        assert "still going" in bench.refuses("run --resume run.jsonl")
        family = psutil.Process(runner.pid).children(recursive=True)
        runner.kill()
    assert len(family) == 3
    wait_for(lambda: all(map(has_ended, family)) and not folder.exists())


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("finished"))
    bench(f"{RUN} --out run.jsonl")
    return (bench.folder / "run.jsonl").read_bytes()


@pytest.mark.parametrize("scenario", ["repeat", "revisit", "seen-shape", "restart-seen"])
def test_a_record_cut_within_any_scenario_resumes(bench, finished, scenario):
    (bench.folder / "run.jsonl").write_bytes(finished[: finished.rindex(f'"{scenario}"'.encode())])
    bench("run --resume run.jsonl")
    assert_whole(bench)


def test_a_disk_that_fills_stops_the_run_and_loses_nothing(bench, finished):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(finished) // 2,) * 2)

    flags = "--fidelity none --out run.jsonl"
    bench.environment["PYTHONDONTWRITEBYTECODE"] = "1"
    stopped = bench(f"{RUN} {flags}", status=1, preexec_fn=limit_file_size)
    assert "bench run --resume run.jsonl" in stopped.stderr
    assert not bench.json("report run.jsonl")["complete"]
    bench("run --resume run.jsonl")
    assert bench.json("report run.jsonl")["backends"]["b"]["revisit"]["n"] == 4


def test_a_run_is_not_resumed_under_other_conditions(bench, finished):
    path = bench.folder / "run.jsonl"
    path.write_bytes(finished[:-200])
    assert "backends" in bench.refuses("run --resume run.jsonl --backends a=synthetic,b=synthetic")
    assert "--processes cannot change" in bench.refuses("run --resume run.jsonl --processes 9")
    bench.environment["OMP_NUM_THREADS"] = "7"
    assert "environment variables changed" in bench.refuses("run --resume run.jsonl")
    assert path.read_bytes() == finished[:-200]


def test_a_record_cannot_choose_the_program_that_resumes_it(bench, finished):
    theirs = finished[:-200].replace(
        b'{"ms":"20"}', b'{"python":"%s"}' % shutil.which("false").encode()
    )
    (bench.folder / "run.jsonl").write_bytes(theirs)
    assert "not taken from a record" in bench.refuses("run --resume run.jsonl")


def test_a_sweep_in_a_record_is_not_followed(bench, finished):
    script = bench.folder / "theirs"
    script.write_text(f"#!/bin/sh\ntouch {bench.folder}/ran\n")
    script.chmod(0o755)
    header = finished.partition(b"\n")[0]
    theirs = header.replace(b'"sweeps":[]', b'"sweeps":["python=./theirs"]')
    assert theirs != header
    (bench.folder / "run.jsonl").write_bytes(theirs + b"\n")
    bench("run --resume run.jsonl")
    assert not (bench.folder / "ran").exists()


def test_a_record_is_never_overwritten(bench, finished):
    (bench.folder / "run.jsonl").write_bytes(finished)
    assert "never overwritten" in bench.refuses(f"{RUN} --out run.jsonl")
    assert "already complete" in bench("run --resume run.jsonl").stderr
    assert (bench.folder / "run.jsonl").read_bytes() == finished


def test_two_runs_share_an_empty_cache(bench):
    bench.environment["BENCH_CACHE_DIR"] = str(bench.folder / "cache")
    runners = [bench.start(f"run --model tone {SMALL} --fidelity few") for _ in range(2)]
    assert all("matches" in runner.communicate()[0] for runner in runners)
    assert len(list((bench.folder / "results").iterdir())) == 2
