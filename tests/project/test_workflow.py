"""The GitHub Actions workflows."""

import json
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
BOARD = ROOT / "docs/examples/board.yml"


def absent_after(install):
    declared = re.findall(r'^    "([\w-]+)>', (ROOT / "pyproject.toml").read_text(), re.MULTILINE)
    return [name.replace("-", "_") for name in declared if name not in [*install.split(), "tomli"]]


@pytest.mark.parametrize(
    "workflow", [WORKFLOW, BOARD, *sorted(ROOT.glob(".github/workflows/*.yml"))]
)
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
    absent = absent_after(re.search(r"--no-deps \. (.*)", WORKFLOW.read_text())[1])
    assert "torch" in absent
    bench.add_module("sitecustomize", f"import sys; sys.modules.update(dict.fromkeys({absent}))")
    assert "use `off`" in bench("decide run.jsonl --format markdown").stdout


@pytest.mark.parametrize("has_decided", [False, True])
def test_the_boards_steps_keep_one_comment_and_run_nothing_from_the_others(
    bench, program, has_decided
):
    program("jq")
    workflow, folder = yaml.safe_load(BOARD.read_text()), bench.folder
    mark, bot, stranger = workflow["env"]["MARK"], "github-actions[bot]", "stranger"
    write_run(folder / "run.jsonl", MIOPEN)
    bodies = [(stranger, f"{mark} $(touch ran) `touch ran`"), (bot, "Something else")]
    bodies += [
        (stranger, bench("report run.jsonl --format markdown").stdout),
        *[(bot, mark)] * has_decided,
    ]
    pages = [
        [{"id": n, "user": {"login": who}, "body": body}] for n, (who, body) in enumerate(bodies)
    ]
    (folder / "pages").write_text(json.dumps(pages))
    (gh := folder / "gh").write_text(
        '#!/bin/sh\ncase "$*" in *--slurp*) cat pages;; *) echo "$*" >> sent;; esac\n'
    )
    gh.chmod(0o755)
    install, *steps = (step["run"] for step in workflow["jobs"]["board"]["steps"] if "run" in step)
    bench.add_module(
        "sitecustomize", f"import sys; sys.modules.update(dict.fromkeys({absent_after(install)}))"
    )
    path = os.pathsep.join([str(folder), str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | bench.environment | {k: str(v) for k, v in workflow["env"].items()}
    environment |= {"PATH": path, "GH_REPO": "o/r", "GITHUB_OUTPUT": "outputs"}
    for step in steps:
        subprocess.run(["bash", "-e", "-c", step], cwd=folder, env=environment, check=True)
    where = (
        "-X PATCH repos/o/r/issues/comments/3" if has_decided else "repos/o/r/issues/12/comments"
    )
    assert (folder / "sent").read_text() == f"api {where} -F body=@comment.md\n"
    assert "use `off`" in (folder / "comment.md").read_text()
    assert "default</b>" in (folder / "site/index.html").read_text()
    assert not (folder / "ran").exists()
