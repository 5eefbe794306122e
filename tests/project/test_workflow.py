"""The GitHub Actions workflows."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from command import ROOT
from records import MIOPEN, write_run

WORKFLOW = ROOT / "docs/examples/matrix.yml"


@pytest.mark.parametrize("workflow", [WORKFLOW, *sorted(ROOT.glob(".github/workflows/*.yml"))])
def test_actionlint_accepts_it(program, workflow):
    done = subprocess.run([program("actionlint"), workflow], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_its_shell_steps_write_a_decision(tmp_path):
    workflow = yaml.safe_load(WORKFLOW.read_text())
    measure, decide = workflow["jobs"].values()
    environment = (
        os.environ
        | workflow["env"]
        | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md"),
            "BACKENDS": "a=synthetic[ms=1],b=synthetic[ms=40]",
            "PLAN": workflow["env"]["PLAN"] + " --model tone --processes 2 --scenarios revisit",
            # pip reads its flags from these: resolve against what is installed, and change nothing.
            "PIP_DRY_RUN": "1",
            "PIP_NO_INDEX": "1",
            "PIP_NO_BUILD_ISOLATION": "0",
        }
    )

    def run(job, runner=""):
        for step in (step for step in job["steps"] if "run" in step):
            own = {
                k: v.replace("${{ matrix.runner }}", runner) for k, v in step.get("env", {}).items()
            }
            folder = ROOT if step["name"] == "Install" else tmp_path
            subprocess.run(
                ["bash", "-e", "-c", step["run"]], cwd=folder, env=environment | own, check=True
            )

    for runner in measure["strategy"]["matrix"]["runner"][:2]:
        run(measure, runner)
    run(decide)
    assert "from 2 runs" in (tmp_path / "summary.md").read_text()


def test_deciding_needs_only_what_the_workflow_installs(bench):
    write_run(bench.folder / "run.jsonl", MIOPEN)
    installed = re.search(r"--no-deps \. (.*)", WORKFLOW.read_text())[1].split()
    declared = re.findall(r'^    "([\w-]+)>', (ROOT / "pyproject.toml").read_text(), re.MULTILINE)
    absent = [name.replace("-", "_") for name in declared if name not in [*installed, "tomli"]]
    assert "torch" in absent
    bench.add_module("sitecustomize", f"import sys; sys.modules.update(dict.fromkeys({absent}))")
    assert "use `off`" in bench("decide run.jsonl --format markdown").stdout
