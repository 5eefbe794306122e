"""Installs as a stranger would, outside the checkout. Each case downloads gigabytes."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from command import ROOT

pytestmark = pytest.mark.slow(reason="installs other Pythons' environments")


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
    [
        ("3.10", ("git", "wheel"), "2.6.0"),
        ("3.13", ("wheel", "git"), None),
        ("3.14", ("wheel",), None),
    ],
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


@pytest.fixture
def without_pip(scratch):
    """Returns a function that runs commands in a uv environment whose Python has no ensurepip."""
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--target", scratch / "uv", "uv"])
    venv = scratch / "venv"
    variables = {
        "PATH": f"{venv}/bin:{scratch}/uv/bin:{os.environ['PATH']}",
        "VIRTUAL_ENV": str(venv),
    }
    variables |= {
        "BENCH_CACHE_DIR": str(scratch / "cache"),
        "UV_CACHE_DIR": str(scratch / "uv-cache"),
    }

    def run(line):
        done = subprocess.run(
            shlex.split(line),
            cwd=scratch,
            env=os.environ | variables,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout

    run(f"uv venv --python {sys.executable} {venv}")
    (site,) = venv.glob("lib/*/site-packages")
    (site / "hide.pth").write_text("import sys; sys.modules['ensurepip'] = None")
    return run


@pytest.mark.parametrize("numpy", ["1.26.4", "2.2.6"])
def test_the_containers_recipe_changes_no_package(without_pip, scratch, numpy):
    without_pip(f"uv pip install torch==2.8.0 numpy=={numpy}")
    (scratch / "have.txt").write_text(before := without_pip("uv pip freeze"))
    without_pip(f"uv pip install -c have.txt {ROOT}")
    assert set(before.splitlines()) < set(without_pip("uv pip freeze").splitlines())
    once = "--corpus short --processes 1 --sentences 1 --scenarios novel"
    assert "matches" in without_pip(f"bench run --backends cpu --weights random {once}")


def test_without_torch_it_is_small_and_measures_a_function(without_pip, scratch):
    without_pip(f"python {ROOT}/scripts/install_without_torch.py")
    files = (path for path in (scratch / "venv").rglob("*") if not path.is_symlink())
    assert sum(path.stat().st_size for path in files) < 300e6
    without_pip("bench env create other six")
    (scratch / "tts.py").write_text("def speak(text): return [0.1, -0.1] * 4000, 8000")
    without_pip(
        "bench run --backends function[call=tts.py:speak,env=other] --quick --out run.jsonl"
    )
    assert "<html" in without_pip("bench report run.jsonl --format html")
    without_pip(f"bench decide {ROOT}/results")
