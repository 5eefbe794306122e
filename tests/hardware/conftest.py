"""Finds this machine's GPU, and makes one run of each model on it."""

import os
import platform
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import pytest

from command import ROOT, Bench

# WSL has /dev/dxg, whoever made the card.
DEVICE_FILES = {"cuda": ("/dev/nvidiactl", "/dev/dxg"), "rocm": ("/dev/kfd", "/dev/dxg")}
KINDS = (*DEVICE_FILES, "mps", "cpu")
# Two rounds are the fewest that give a verdict. One compiling request can take many minutes.
ON_A_GPU = "--processes 2 --sentences 4 --scenarios repeat,revisit --timeout 1800"
ON_THE_CPU = "--processes 1 --sentences 2 --scenarios repeat,revisit --corpus short"
IS_OFFLINE = bool(os.environ.get("BENCH_OFFLINE"))
OFFLINE_S = 450  # With pytest's own start and the reports, that is under eight minutes.
LEAST_RUN_S = 40
OFFLINE = "--weights random --processes 2 --sentences 2 --scenarios repeat,revisit --corpus short"


def pytest_configure(config):
    config.addinivalue_line("markers", "hardware: runs under `make test-hardware` only")


@pytest.fixture(scope="session")
def kind(pytestconfig):
    if pytestconfig.getoption("markexpr") != "hardware":
        pytest.skip("run `make test-hardware`")
    if chosen := os.environ.get("BENCH_HARDWARE"):
        assert chosen in KINDS, f"BENCH_HARDWARE must be one of {', '.join(KINDS)}"
        return chosen
    if (sys.platform, platform.machine()) == ("darwin", "arm64"):
        return "mps"
    present = [k for k, files in DEVICE_FILES.items() if any(Path(f).exists() for f in files)]
    if not present:
        pytest.skip("there is no AMD, NVIDIA or Apple GPU")
    import torch

    # With the wrong build of torch the tests go on, and fail with bench's remedy.
    built_for = "rocm" if torch.version.hip else "cuda"
    return built_for if built_for in present else present[0]


@pytest.fixture(scope="session")
def run_of(kind, tmp_path_factory):
    """Return a function from a model's flags and its backends to the run's rows."""
    bench = Bench(tmp_path_factory.mktemp("hardware"))
    ends = time.monotonic() + OFFLINE_S

    @cache
    def run(model, flags, backends):
        record = (
            ROOT / "results" / f"hardware-{model}-{kind}-{time.strftime('%Y%m%d-%H%M%S')}.jsonl"
        )
        size = ON_THE_CPU if kind == "cpu" else ON_A_GPU
        if IS_OFFLINE:
            if (left := ends - time.monotonic()) < LEAST_RUN_S:
                pytest.skip("the eight minutes are over")
            size = f"{OFFLINE} --budget {max(LEAST_RUN_S, left / 2):.0f}"
        line = ["run", "--model", model, *f"{flags} {size}".split(), "--backends", backends]
        # Not through `bench`, whose pipes would hide the progress of a long run.
        done = subprocess.run(
            [sys.executable, "-m", "bench", *line, "--out", record], cwd=bench.folder
        )
        # Raising would not be cached, and each test would start the run again.
        if done.returncode not in (0, 1) or not record.exists():
            return None
        return bench.json(f'report "{record}"')["backends"]

    return run
