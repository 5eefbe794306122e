"""Runs the real `bench` command in a folder of the test's own."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import textwrap
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
SMALL = "--processes 1 --sentences 2 --scenarios novel --fidelity none"


class Bench:
    fork_server = None
    """Set for the whole session by conftest.py."""

    def __init__(self, folder):
        self.folder = folder
        self.environment = {}

    def __call__(self, line, status=0, stdin=None, **popen):
        if self._can_fork() and stdin is None and not popen:
            environment = os.environ | self.environment
            done = self.fork_server.run(shlex.split(line), self.folder, environment)
        else:
            with self.start(line, stdin=subprocess.PIPE, **popen) as process:
                out, err = process.communicate(stdin)
            done = subprocess.CompletedProcess(line, process.returncode, out, err)
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    def _can_fork(self):
        """What Python reads only as it starts, such as PYTHONHASHSEED, needs a new interpreter."""
        names = self.environment.keys() - {"PYTHONPATH"}
        return (
            self.fork_server
            and not any(name.startswith(("PYTHON", "LANG", "LC_")) for name in names)
            and not (self.folder / "site/sitecustomize.py").exists()
        )

    def start(self, line, **popen):
        return subprocess.Popen(
            [sys.executable, "-m", "bench", *shlex.split(line)],
            cwd=self.folder,
            env=os.environ | self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            **popen,
        )

    def json(self, line, status=0, stdin=None):
        return json.loads(self(f"{line} --format json", status, stdin).stdout)

    def run(self, flags, status=0, out="run.jsonl"):
        """Run, and return the JSON report."""
        self(f"run {flags} --out {out}", status)
        return self.json(f"report {out}")

    def tone(self, backends, flags=SMALL, status=0, out="run.jsonl"):
        return self.run(f"--model tone --backends '{backends}' {flags}", status, out)

    def refuses(self, line):
        return self(line, status=2).stderr

    def lines(self, kind, record="run.jsonl"):
        whole = (self.folder / record).read_bytes().split(b"\n")[:-1]
        return [line for line in map(json.loads, whole) if line["type"] == kind]

    def add_module(self, name, source):
        site = self.folder / "site"
        site.mkdir(exist_ok=True)
        shutil.rmtree(site / "__pycache__", ignore_errors=True)  # It can miss a quick edit.
        (site / f"{name}.py").write_text(textwrap.dedent(source))
        self.environment["PYTHONPATH"] = str(site)

    def add_plugin(self, name, source):
        self.add_module(name, source)
        metadata = self.folder / "site" / f"{name}-1.0.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (metadata / "entry_points.txt").write_text(f"[bench]\n{name} = {name}\n")

    def add_backend(self, methods, spec=""):
        """Install `planted`: the synthetic backend, with some of its methods replaced."""
        self.add_plugin(
            "planted",
            _PLANTED.format(methods=textwrap.indent(textwrap.dedent(methods), "    "), spec=spec),
        )

    def add_humming(self):
        """Install the model `humming`, which has stages."""
        self.add_module("humming", (ROOT / "tests/humming.py").read_text())
        self.add_plugin("humming_plugin", _HUMMING)

    def add_example_plugin(self):
        self.environment["PYTHONPATH"] = str(ROOT / "docs/examples/plugin")
        example = self.environment["PYTHONPATH"]
        self.add_plugin("example", "from bench_example import bench_backends, bench_models")
        self.environment["PYTHONPATH"] += os.pathsep + example


_PLANTED = """
import dataclasses, os, pathlib, subprocess, sys, time, warnings
import bench
from bench_tone import costs, plugin
from bench_tone.engine import SyntheticEngine

class Planted(SyntheticEngine):
{methods}

@bench.hookimpl
def bench_backends():
    (base,) = plugin.bench_backends()
    changes = dict(name="planted", engine="planted:Planted", default=False, reference=False)
    return [dataclasses.replace(base, **changes | dict({spec}))]
"""

_HUMMING = """
import bench

@bench.hookimpl
def bench_models():
    forms = {"torch-module": "humming:StockHumming", "stages": "humming:StagedHumming"}
    return [bench.ModelSpec("humming", "", "humming:Humming", forms, corpus="short")]
"""


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result
