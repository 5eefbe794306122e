"""Trouble around the command ends in one line of text. `Bench` checks for tracebacks too."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from command import ROOT, SMALL

RECORD = ROOT / "tests/formats/1/tone.jsonl"
BENCH = f"'{sys.executable}' -m bench"


def shell(line, folder):
    buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    return subprocess.run(
        line, shell=True, cwd=folder, env=buffered, capture_output=True, text=True
    )


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        ("--help >/dev/full", 1, "bench: Cannot write the output: No space left"),
        (f"report '{RECORD}' --format json >/dev/full", 1, "bench: Cannot write the output"),
        ("env list >&-", 1, "bench: Standard output is closed"),
        ("--wrong 2>&-", 2, ""),
        ("--wrong 2>/dev/full", 2, ""),
    ],
)
def test_a_full_or_closed_stream(line, status, said, tmp_path):
    done = shell(f"{BENCH} {line}", tmp_path)
    assert (done.returncode, done.stdout) == (status, "")
    assert done.stderr.startswith(said)
    assert done.stderr.count("\n") == bool(said)


@pytest.mark.parametrize("module", ["bench._api.specs", "msgspec", "numpy"])
def test_ctrl_c_during_an_import(bench, module):
    bench.add_module(
        "sitecustomize",
        f"""
        import os, sys
        def interrupt(event, arguments):
            if event == "import" and arguments[0] == "{module}":
                os.kill(os.getpid(), {int(signal.SIGINT)})
        sys.addaudithook(interrupt)
        """,
    )
    heeding = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    assert bench(f"run --model tone {SMALL}", status=130, **heeding).stderr == ""


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_are_not_utf8(bench):
    name = os.fsdecode(b"caf\xe9")
    bench.environment["BENCH_CACHE_DIR"] = str(bench.folder / name)
    (bench.folder / f"{name}.txt").write_text("One two.\nThree four.\nOne two.\n")
    report = bench.tone(f"{name}=synthetic", f"{SMALL} --corpus {name}.txt", out=f"{name}.jsonl")
    assert report["backends"][r"caf\udce9"]["novel"]["n"] == 2
    assert bench.json(f"corpus show {name}.txt")["name"] == r"caf\udce9.txt"
    assert bench.json(f"decide {name}.jsonl {name}.txt")["problems"][0].startswith(r"caf\udce9")


@pytest.mark.parametrize("line", [f"run --model tone {SMALL}", "env create old numpy"])
def test_a_cache_that_cannot_be_written_names_its_variable(bench, line):
    (bench.folder / "file").touch()  # No permission would stop root.
    bench.environment["BENCH_CACHE_DIR"] = str(bench.folder / "file/cache")
    assert "BENCH_CACHE_DIR" in bench(line, status=1).stderr


def test_also_from_a_worker(bench):
    (bench.folder / "file").touch()
    bench.environment["BENCH_CACHE_DIR"] = str(bench.folder / "file/cache")
    (bench.folder / "cached.py").write_text(_CACHING_MODEL)
    assert "BENCH_CACHE_DIR" in bench("shapes --plugin cached.py --model c", status=1).stderr


_CACHING_MODEL = """
import bench
from bench_tone.model import Tone

class Caching(Tone):
    def weights(self):
        self.context.cache.obtain("weights.bin", 1, lambda path: path.touch())

@bench.hookimpl
def bench_models():
    return [bench.ModelSpec("c", "", "cached:Caching", {})]
"""
