"""Installs as a stranger would, outside the checkout. Each case downloads gigabytes."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from command import ROOT

pytestmark = pytest.mark.slow


def find_python(version):
    under_pyenv = Path.home().glob(f".pyenv/versions/{version}.*/bin/python")
    for python in filter(None, (*under_pyenv, shutil.which(f"python{version}"))):
        if subprocess.run([python, "--version"], capture_output=True).returncode == 0:
            return python
    pytest.skip(f"Python {version} is not installed")


@pytest.fixture
def scratch(tmp_path):
    yield tmp_path
    shutil.rmtree(tmp_path)  # pytest keeps old folders.


@pytest.mark.parametrize(
    ("version", "sources", "old_torch"),
    [("3.10", ("git", "wheel"), "2.6.0"), ("3.12", ("wheel", "git"), None)],
)
def test_a_quick_run_works_from_an_empty_folder_and_cache(scratch, version, sources, old_torch):
    (empty := scratch / "empty").mkdir()
    caches = {name: str(scratch / name) for name in ("HF_HOME", "BENCH_CACHE_DIR", "MPLCONFIGDIR")}

    def run(program, *arguments):
        done = subprocess.run(
            [scratch / "venv/bin" / program, *arguments],
            cwd=empty,
            env=os.environ | caches,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        return done

    subprocess.run([find_python(version), "-m", "venv", scratch / "venv"], check=True)
    if old_torch:
        run("pip", "install", f"torch=={old_torch}")
    git = f"git+file://localhost{ROOT.as_posix()}"  # An old pip wants the host.
    run("pip", "wheel", "--no-deps", "--wheel-dir", scratch, git)
    places = {"git": git, "wheel": next(scratch.glob("*.whl")).as_uri()}
    for source in sources:
        run("pip", "uninstall", "--yes", "tts-bench")
        run("pip", "install", f"tts-bench[onnx] @ {places[source]}")
        run("bench", "run", "--model", "tone", "--quick", "--processes", "1")

    shown = run("bench", "run", "--quick", "--out", "run.jsonl")
    for leak in ("Warning", "WARNING", "%|", "it/s"):
        assert leak not in shown.stdout + shown.stderr
    backends = json.loads(run("bench", "report", "run.jsonl", "--format", "json").stdout)[
        "backends"
    ]
    assert (backends["cpu"]["fidelity"]["grade"], backends["onnx"]["status"]) == ("matches", "ok")
    assert backends["cpu"]["versions"]["python"].startswith(version)
    assert backends["cpu"]["versions"]["torch"].startswith(old_torch or "2.")
    assert "<html" in run("bench", "report", "run.jsonl", "--format", "html").stdout
