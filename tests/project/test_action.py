"""Lints the GitHub Action, and runs its steps against a stand-in for GitHub's API."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import yaml

from command import ROOT
from project_with_history import WRAPPER, Project, voice

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
EXAMPLE = (ROOT / "docs/examples/pull-request.yml").read_text()
SPY = "import os; assert 'the-token' not in os.environ.values()\n"


class GitHub(BaseHTTPRequestHandler):
    def do_GET(self):
        page = int(self.path.rpartition("=")[2])
        self.answer(self.server.comments[100 * (page - 1) : 100 * page])

    def do_POST(self):
        if self.headers["Authorization"] != "Bearer the-token":
            return self.send_error(403)
        comments = self.server.comments
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.command == "PATCH":
            comments[int(self.path.removeprefix("/repos/a/tts/issues/comments/"))] |= body
        elif self.path == "/repos/a/tts/issues/7/comments":
            comments.append({"id": len(comments), "user": {"type": "Bot"}, **body})
        return self.answer({})

    do_PATCH = do_POST

    def answer(self, data):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(data).encode())

    def log_message(self, *arguments):
        pass


class Job:
    """Runs the action's steps as a runner would."""

    def __init__(self, folder, port):
        self.project = project = Project(folder / "tts")
        files = {"tts.py": SPY + WRAPPER, "mytts/__init__.py": "", "mytts/voice.py": voice(0.01)}
        self.branched = project.commit(files)
        base = project.commit({"README": "The base moved on."})
        project.git("checkout", "-qb", "pull", self.branched)
        self.head = project.commit({"mytts/voice.py": voice(0.08)})
        pull = {"number": 7, "base": {"sha": base}, "head": {"sha": self.head}}
        (folder / "event.json").write_text(json.dumps({"pull_request": pull}))
        self.environment = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_API_URL": f"http://127.0.0.1:{port}",
            "GITHUB_EVENT_NAME": "pull_request",
            "GITHUB_EVENT_PATH": str(folder / "event.json"),
            "GITHUB_OUTPUT": str(folder / "outputs"),
            "GITHUB_REPOSITORY": "a/tts",
            "GITHUB_STEP_SUMMARY": str(folder / "summary.md"),
            "RUNNER_TEMP": str(folder),
            "no_proxy": "127.0.0.1",
        }
        self.values = {f"inputs.{k}": given["default"] for k, given in ACTION["inputs"].items()}
        self.values |= {
            "inputs.backends": "function[call=tts.py:speak]",
            "inputs.arguments": "--processes 3 --sentences 2 --scenarios novel",
            "inputs.token": "the-token",
        }
        self.done = {step["name"]: self.run(step["name"]) for step in ACTION["runs"]["steps"]}

    def run(self, name, **changes):
        (step,) = (step for step in ACTION["runs"]["steps"] if step["name"] == name)
        given = {
            key: re.sub(r"\$\{\{ (\S+) }}", lambda m: self.values[m[1]], str(text))
            for key, text in (step.get("env") or step.get("with") or {}).items()
        }
        if "uses" in step:
            return given
        done = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", step["run"]],
            cwd=self.project.folder,
            env=os.environ | self.environment | given | changes,
            capture_output=True,
            text=True,
        )
        outputs = Path(self.environment["GITHUB_OUTPUT"])
        for line in outputs.read_text().splitlines() if outputs.exists() else ():
            key, _, value = line.partition("=")
            self.values[f"steps.measure.outputs.{key}"] = value
        return done


@pytest.fixture(scope="module")
def github():
    with HTTPServer(("127.0.0.1", 0), GitHub) as server:
        quoting = {"user": {"type": "User"}, "body": "Mine. <!-- bench action: bench -->"}
        server.comments = [quoting | {"id": number} for number in range(120)]
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def job(tmp_path_factory, github):
    return Job(tmp_path_factory.mktemp("job"), github.server_port)


@pytest.mark.slow
def test_a_slower_pull_request_gets_a_summary_a_record_and_a_failed_gate(job):
    statuses = {name: getattr(done, "returncode", 0) for name, done in job.done.items()}
    assert [name for name, status in statuses.items() if status] == ["Gate"]
    first = Path(job.environment["GITHUB_STEP_SUMMARY"]).read_text().splitlines()[0]
    assert all(word in first for word in (job.branched[:7], job.head[:7], "× slower than")), first
    assert Path(job.done["Keep the record"]["path"]).read_text().startswith('{"type":"header"')


@pytest.mark.slow
def test_one_comment_is_kept_up_to_date(job, github):
    assert len(github.comments) == 121
    github.comments[-1]["body"] = "Stale. <!-- bench action: bench -->"
    job.run("Comment")
    *theirs, ours = github.comments
    assert [comment["body"][:5] for comment in theirs] == ["Mine."] * 120
    assert job.head[:7] in ours["body"]


@pytest.mark.slow
def test_a_forks_token_costs_only_the_comment(job):
    done = job.run("Comment", INPUT_TOKEN="read-only")
    assert (done.returncode, done.stdout[:10]) == (0, "::notice::")


@pytest.mark.slow
def test_events_that_hand_out_secrets_are_refused(job):
    done = job.run("Measure the base and the head", GITHUB_EVENT_NAME="pull_request_target")
    assert done.returncode == 1
    assert "`on: pull_request` only" in done.stderr


def test_no_expression_is_spliced_into_a_script():
    assert not [step for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")]


def test_actionlint_accepts_the_action_its_steps_and_the_example(program, tmp_path):
    project = Project(tmp_path)
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    # It checks an action's metadata, but steps only within a workflow.
    steps = {"on": {"workflow_call": {"inputs": inputs}}}
    steps["jobs"] = {"steps": {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}}
    project.write(
        {
            "action.yml": (ROOT / "action.yml").read_text(),
            ".github/workflows/example.yml": EXAMPLE.replace("OWNER/bench@COMMIT", "./"),
            ".github/workflows/steps.yml": yaml.safe_dump(steps),
        }
    )
    done = subprocess.run([program("actionlint")], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.slow
def test_it_installs_into_a_bare_python_without_torch(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "bare"], check=True)
    source = shutil.copytree(
        ROOT, tmp_path / "action", ignore=shutil.ignore_patterns(".*", "tests")
    )
    subprocess.run(
        [tmp_path / "bare/bin/python", source / "scripts/install_without_torch.py"], check=True
    )
    project = Project(tmp_path / "tts")
    project.commit({"tts.py": voice()})
    run = ["run", "--backends=function[call=tts.py:speak]", "--revisions=HEAD,.", "--quick"]
    subprocess.run([tmp_path / "bare/bin/bench", *run], cwd=project.folder, check=True)
    assert not list(tmp_path.glob("bare/lib/*/site-packages/torch"))
