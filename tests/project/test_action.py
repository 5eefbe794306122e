"""Lints the GitHub Action, and runs its steps against a stand-in for GitHub's API."""

import copy
import json
import os
import re
import shutil
import subprocess
import sysconfig
import threading
import venv
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import yaml

from command import ROOT
from project_with_history import NOISE, WRAPPER, Project, voice

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = ACTION["runs"]["steps"]
EXAMPLE = (ROOT / "docs/examples/pull-request.yml").read_text()
MEASURE = "Measure the base and the head"
MARK = "<!-- bench action: bench -->"
SPY = """
import os, sys
assert "the-token" not in os.environ.values()
assert os.path.basename(sys.prefix) == "job-python"
"""
USERS = {"the-token": {"type": "Bot", "login": "ci[bot]"}, "own": {"type": "User", "login": "me"}}
REFUSALS = {
    "read-only": (403, "Resource not accessible by integration"),
    "busy": (403, "You have exceeded a secondary rate limit"),
    "wordy": (422, "Body is too long"),
}


class GitHub(BaseHTTPRequestHandler):
    @property
    def token(self):
        return self.headers["Authorization"].removeprefix("Bearer ")

    def do_GET(self):
        if self.path == "/user":
            return self.answer(USERS["own"], 200 if self.token == "own" else 403)
        page = int(self.path.rpartition("=")[2])
        return self.answer(self.server.comments[100 * (page - 1) : 100 * page])

    def do_POST(self):
        comments = self.server.comments
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.token in REFUSALS:
            status, message = REFUSALS[self.token]
            return self.answer({"message": message}, status)
        if self.command == "PATCH":
            comments[int(self.path.removeprefix("/repos/a/tts/issues/comments/"))] |= body
        elif self.path == "/repos/a/tts/issues/7/comments":
            comments.append({"id": len(comments), "user": USERS[self.token], **body})
        return self.answer({})

    do_PATCH = do_POST

    def answer(self, data, status=200):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(data).encode())

    def log_message(self, *arguments):
        pass


def copy_of_the_action(folder):
    """Building it leaves files behind."""
    left_out = shutil.ignore_patterns(".*", "tests", "results", "__pycache__", "*.egg-info")
    return shutil.copytree(ROOT, folder / "action", ignore=left_out)


def python_with_an_old_bench(folder):
    """It borrows these tests' packages, so that nothing needs downloading."""
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if "tts_bench" not in entry.name and entry.name != "__pycache__":
            (packages / entry.name).symlink_to(entry)
    (info := packages / "tts_bench-0.1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: tts-bench\nVersion: 0.1.0\n")
    (info / "entry_points.txt").write_text("[bench]\nold = bench\n")
    (info / "RECORD").write_text("bench.py,,\n")
    (packages / "bench.py").write_text("raise SystemExit('the old bench ran')")
    return packages


class Job:
    """Runs the action's steps as a runner would."""

    def __init__(self, folder, port, python, **environment):
        self.project = project = Project(folder / "tts")
        files = {"tts.py": SPY + WRAPPER, "mytts/__init__.py": "", "mytts/voice.py": voice()}
        self.branched = project.commit(files)
        base = project.commit({"README": "The base moved on."})
        project.git("checkout", "-qb", "pull", self.branched)
        self.head = project.commit({"mytts/voice.py": voice(audio=NOISE)})
        pull = {"number": 7, "base": {"sha": base}, "head": {"sha": self.head}}
        (folder / "event.json").write_text(json.dumps({"pull_request": pull}))
        self.environment = environment | {
            "PATH": f"{python / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "GITHUB_ACTION_PATH": str(copy_of_the_action(folder)),
            "GITHUB_API_URL": f"http://127.0.0.1:{port}",
            "GITHUB_EVENT_NAME": "pull_request",
            "GITHUB_EVENT_PATH": str(folder / "event.json"),
            "GITHUB_OUTPUT": str(folder / "outputs"),
            "GITHUB_PATH": str(folder / "path"),
            "GITHUB_REPOSITORY": "a/tts",
            "GITHUB_STEP_SUMMARY": str(folder / "summary.md"),
            "RUNNER_TEMP": str(folder),
            "no_proxy": "127.0.0.1",
            # As in a container job.
            "GIT_TEST_ASSUME_DIFFERENT_OWNER": "1",
        }
        self.values = {f"inputs.{k}": given["default"] for k, given in ACTION["inputs"].items()}
        self.values |= {
            "inputs.backends": "function[call=tts.py:speak]",
            "inputs.arguments": "--processes 1 --sentences 2 --scenarios novel",
            "inputs.token": "the-token",
        }
        self.done = {}

    def run(self, name, **changes):
        (step,) = (step for step in STEPS if step["name"] == name)
        given = {
            key: re.sub(r"\$\{\{ (\S+) }}", lambda m: self.values[m[1]], str(text))
            for key, text in (step.get("env") or step.get("with") or {}).items()
        }
        if "uses" in step:
            return given
        (outputs := Path(self.environment["GITHUB_OUTPUT"])).write_text("")
        done = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", step["run"]],
            cwd=self.project.folder,
            env=os.environ | self.environment | given | changes,
            capture_output=True,
            text=True,
        )
        for key, _, value in (line.partition("=") for line in outputs.read_text().splitlines()):
            self.values[f"steps.{step['id']}.outputs.{key}"] = value
        print(done.stdout, done.stderr)  # pytest shows it if a test fails.
        return done


@pytest.fixture(scope="module")
def github():
    with HTTPServer(("127.0.0.1", 0), GitHub) as server:
        quoting = {"user": {"type": "User", "login": "you"}, "body": f"Mine. {MARK}"}
        server.comments = [quoting | {"id": number} for number in range(120)]
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def job(tmp_path_factory, github):
    folder = tmp_path_factory.mktemp("job")
    packages = python_with_an_old_bench(folder / "job-python")
    offline = {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0", "PIP_COMPILE": "0"}
    job = Job(folder, github.server_port, folder / "job-python", **offline)
    before = set(packages.glob("[!_]*"))
    job.done = {step["name"]: job.run(step["name"]) for step in STEPS}
    job.changed_packages = before ^ set(packages.glob("[!_]*"))
    return job


def test_a_pull_request_that_breaks_the_audio_gets_a_summary_a_record_and_a_failed_gate(job):
    statuses = {name: getattr(done, "returncode", 0) for name, done in job.done.items()}
    assert [name for name, status in statuses.items() if status] == ["Gate"]
    summary = Path(job.environment["GITHUB_STEP_SUMMARY"]).read_text()
    assert all(word in summary for word in (job.branched[:7], job.head[:7], "broken"))
    assert Path(job.done["Keep the record"]["path"]).read_text().startswith('{"type":"header"')


def test_the_jobs_python_is_unchanged_and_later_steps_get_only_bench(job):
    assert job.changed_packages == set()
    (command,) = Path(Path(job.environment["GITHUB_PATH"]).read_text().strip()).iterdir()
    assert subprocess.check_output([command, "--version"]).startswith(b"bench ")


@pytest.mark.parametrize("token", USERS)
def test_one_comment_is_kept_up_to_date(job, github, token):
    job.run("Comment", INPUT_TOKEN=token)
    (ours,) = (comment for comment in github.comments if comment["user"] == USERS[token])
    ours["body"], count = f"Stale. {MARK}", len(github.comments)
    job.run("Comment", INPUT_TOKEN=token)
    assert [comment["body"][:5] for comment in github.comments[:120]] == ["Mine."] * 120
    assert (job.head[:7] in ours["body"], len(github.comments)) == (True, count)


@pytest.mark.parametrize("token", REFUSALS)
def test_a_refused_comment_costs_nothing_else_and_says_why(job, token):
    done = job.run("Comment", INPUT_TOKEN=token)
    assert (done.returncode, done.stdout[:10]) == (0, "::notice::")
    assert REFUSALS[token][1] in done.stdout
    assert ("pull-requests: write" in done.stdout) == (token == "read-only")


@pytest.mark.parametrize(("status", "ends_with"), [("0", 0), ("1", 1), ("3", 0)])
def test_a_gate_that_cannot_tell_is_a_warning(job, status, ends_with):
    done = job.run("Gate", STATUS=status)
    assert (done.returncode, done.stdout.startswith("::warning::")) == (ends_with, status == "3")


def test_a_failed_upload_skips_neither_the_comment_nor_the_gate():
    assert [step.get("continue-on-error") for step in STEPS if "uses" in step] == [True]


def test_events_that_hand_out_secrets_are_refused(job):
    done = job.run(MEASURE, GITHUB_EVENT_NAME="pull_request_target")
    assert done.returncode == 1
    assert "`on: pull_request` only" in done.stderr


def test_what_the_code_printed_and_raised_is_in_nothing_that_the_job_publishes(job, tmp_path):
    source = "def speak(text):\n    print('open' + 'sesame')\n    raise OSError('open' + 'sesame')"
    job.project.write({"fails.py": source})
    done = copy.deepcopy(job).run(
        MEASURE,
        INPUT_BACKENDS="function[call=fails.py:speak]",
        RUNNER_TEMP=str(tmp_path),
        GITHUB_STEP_SUMMARY=str(tmp_path / "summary.md"),
    )
    files = [file.read_text() for file in tmp_path.rglob("*") if file.is_file()]
    published = " ".join([done.stdout, done.stderr, *files])
    assert "OSError" in published
    assert "opensesame" not in published
    assert "Left out" in done.stderr


def test_only_missing_history_is_blamed_on_the_depth(job, tmp_path):
    pull = {"base": {"sha": "1" * 40}, "head": {"sha": job.head}}
    (event := tmp_path / "event.json").write_text(json.dumps({"pull_request": pull}))
    shallow = job.run(MEASURE, GITHUB_EVENT_PATH=str(event)).stderr
    absent = job.run(MEASURE, GIT_DIR=str(tmp_path)).stderr
    assert [("fatal:" in said, "fetch-depth" in said) for said in (shallow, absent)] == [
        (True, True),
        (True, False),
    ]


def test_no_action_needs_node_20():
    files = [ROOT / "action.yml", *ROOT.glob(".github/*/*.yml"), *ROOT.glob("docs/examples/*.yml")]
    first_on_24 = {"checkout": 5, "setup-python": 6, "upload-artifact": 6, "download-artifact": 7}
    first_on_24 |= {"upload-pages-artifact": 5, "deploy-pages": 5}
    used = re.findall(r"uses: actions/([\w-]+)@v(\d+)", "".join(map(Path.read_text, files)))
    assert [name for name, version in used if int(version) < first_on_24[name]] == []


def test_no_expression_is_spliced_into_a_script():
    assert not [step for step in STEPS if "${{" in step.get("run", "")]


def test_actionlint_accepts_the_action_its_steps_and_the_example(program, tmp_path):
    project = Project(tmp_path)
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    # It checks an action's metadata, but steps only within a workflow.
    steps = {"on": {"workflow_call": {"inputs": inputs}}}
    steps["jobs"] = {"steps": {"runs-on": "ubuntu-latest", "steps": STEPS}}
    project.write(
        {
            "action.yml": (ROOT / "action.yml").read_text(),
            ".github/workflows/example.yml": EXAMPLE.replace("OWNER/bench@COMMIT", "./"),
            ".github/workflows/steps.yml": yaml.safe_dump(steps),
        }
    )
    done = subprocess.run([program("actionlint")], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.slow(reason="installs an environment")
@pytest.mark.parametrize("packages", [[], ["numpy==1.24.4"]], ids=["nothing", "an old NumPy"])
def test_it_works_without_torch_in_a_python_that_has(tmp_path, packages):
    venv.create(python := tmp_path / "job-python", symlinks=True, with_pip=True)
    pip = [python / "bin/python", "-m", "pip"]
    subprocess.run([*pip, "install", "pip", *packages], check=True)
    before = subprocess.check_output([*pip, "freeze"])
    job = Job(tmp_path, 0, python)
    job.run("Install bench")
    done = job.run(
        MEASURE, INPUT_BACKENDS=f"function[call={'tts' if packages else 'mytts.voice'}:speak]"
    )
    assert "broken" in (tmp_path / "summary.md").read_text(), done.stdout + done.stderr
    assert subprocess.check_output([*pip, "freeze"]) == before
    assert not list(tmp_path.glob("*/environment/lib/*/site-packages/torch"))
