"""`--revisions` as a user types it, on planted changes."""

import json
import re
import shlex
import signal
import sys

import pytest

from command import Bench, wait_for
from project_with_history import NOISE, WRAPPER, Project, voice

SIZE = "--processes 3 --sentences 2 --scenarios novel --corpus short"
FUNCTION = "--backends 'function[call=tts.py:speak]'"
SERVER = """
import http.server, json, sys
from mytts.voice import speak

class Speech(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = (speak(asked["input"])[0] * 32767).astype("<i2").tobytes()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Speech).serve_forever()
"""


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("history") / "tts")
    files = {"tts.py": WRAPPER, "src/mytts/__init__.py": "", "src/mytts/serve.py": SERVER}
    project.old = project.commit(files | {"src/mytts/voice.py": voice(0.01)})
    project.git("checkout", "-qb", "noisy")
    project.commit({"src/mytts/voice.py": voice(0.01, NOISE)})
    project.git("checkout", "-qb", "slow", "main")
    project.new = project.commit({"src/mytts/voice.py": voice(0.08)})
    return project


@pytest.fixture(scope="module")
def slower(history):
    bench, before = Bench(history.folder), history.state()
    line = f"run {FUNCTION} --revisions main,. {SIZE} --fail-slower 10 --out ../slower.jsonl"
    done = bench(line, status=1)
    assert history.state() == before
    return bench, done


def test_a_slowdown_is_found_and_trips_the_gate(history, slower):
    bench, done = slower
    report = bench.json("report ../slower.jsonl")
    old, new = f"old@{history.old[:7]}", f"new@{history.new[:7]}"
    (novel,) = (c for c in report["comparisons"] if c["scenario"] == "novel")
    assert (novel["baseline"], novel["backend"], novel["verdict"]) == (old, new, "slower")
    assert report["backends"][new]["fidelity"]["grade"] == "matches"
    assert report["backends"][new]["commit"] == history.new
    assert "slower" in done.stderr


def test_the_comment_leads_with_time_memory_and_audio(history, slower):
    first = slower[0]("report ../slower.jsonl --format markdown").stdout.splitlines()[0]
    for words in (history.old[:7], history.new[:7], "× slower than", "memory", "audio matches"):
        assert words in first


def test_another_person_can_paste_the_command_and_decide_pools_the_runs(history, slower, tmp_path):
    comment = slower[0]("report ../slower.jsonl --format markdown").stdout
    (command,) = re.findall(r"^bench (run .*)$", comment, re.MULTILINE)
    assert str(history.folder.parent) not in comment
    history.git("clone", "-q", "--branch=noisy", ".", tmp_path / "theirs")
    (tmp_path / "theirs/weights.bin").write_text("140")
    theirs = Bench(tmp_path / "theirs")
    theirs(f"{command} --out ../theirs.jsonl", status=1)  # It has the same gate.
    decided = theirs.json(f"decide ../theirs.jsonl {history.folder.parent / 'slower.jsonl'}")
    (group,) = decided["groups"]
    assert (group["default"], group["runs"]) == (f"old@{history.old[:7]}", 2)


def test_each_backend_is_held_against_its_own_old_side_and_broken_audio_trips(history):
    command = shlex.join([sys.executable, "-m", "mytts.serve", "{port}"])
    served = f"served=server[command={command},url=http://127.0.0.1:{{port}},format=pcm]"
    flags = "--processes 2 --sentences 1 --scenarios novel --fail-memory 50"
    bench = Bench(history.folder)
    backends = f"direct=function[call=tts.py:speak],{served}"
    done = bench(
        f'run --backends "{backends}" --revisions main,noisy {flags} --out ../noisy.jsonl', 1
    )
    report = bench.json("report ../noisy.jsonl")
    grades = {
        k.partition("@")[0]: row["fidelity"]["grade"] for k, row in report["backends"].items()
    }
    assert [grades["direct new"], grades["served new"]] == ["broken", "broken"]
    assert "broken" not in (grades["direct old"], grades["served old"])
    pairs = {(c["baseline"].split()[0], c["backend"].split()[0]) for c in report["comparisons"]}
    assert pairs == {("direct", "direct"), ("served", "served")}
    assert "broken" in done.stderr


def test_a_side_that_ran_other_code_is_a_fallback(history):
    (history.folder.parent / "outside.py").write_text(
        "speak = lambda text: ([0.1, -0.1] * 9000, 16000)"
    )
    flags = "--backends 'function[call=../outside.py:speak]' --revisions main,slow --processes 1"
    flags = flags.replace("..", str(history.folder.parent))
    report = Bench(history.folder).run(flags, status=1, out="../outside.jsonl")
    assert [row["status"] for row in report["backends"].values()] == ["fallback"] * 2
    assert report["comparisons"] == []


def test_a_killed_run_leaves_the_repository_alone_and_resumes(history, tmp_path):
    bench, before, record = Bench(history.folder), history.state(), tmp_path / "run.jsonl"
    (scratch := tmp_path / "scratch").mkdir()
    bench.environment["TMPDIR"] = str(scratch)
    with bench.start(f"run {FUNCTION} --revisions main,. {SIZE} --out {record}") as process:
        wait_for(lambda: record.exists() and b'"novel","sentence"' in record.read_bytes())
        process.send_signal(signal.SIGKILL)
    wait_for(lambda: not list(scratch.glob("bench-*")))
    assert history.state() == before

    header = json.loads(record.read_text().splitlines()[0]) | {"run_id": "0" * 16}
    (tmp_path / "theirs.jsonl").write_text(json.dumps(header) + "\n")
    assert "--revisions" in bench.refuses(f"run {FUNCTION} --resume {tmp_path / 'theirs.jsonl'}")
    bench(f"run --resume {record}")
    assert bench.json(f"report {record}")["complete"]


def test_a_new_settings_file_is_a_change_and_the_runs_own_files_are_not(tmp_path):
    project = Project(tmp_path / "tts")
    seconds = "0.1 if pathlib.Path('quality.json').exists() else 0.01"
    project.commit({".gitignore": "*.bin", "engine.py": voice(seconds)})
    wrapper = "import runpy\nspeak = runpy.run_path('engine.py')['speak']"
    project.write({"quality.json": "{}", "tts.py": wrapper})
    bench = Bench(project.folder)
    line = f"run {FUNCTION} --revisions main,. {SIZE} --fail-slower 10 --save-audio heard"
    assert "slower" in bench(f"{line} --out run.jsonl", status=1).stderr
    comment = bench("report run.jsonl --format markdown").stdout
    assert "Lent from the working tree: weights.bin." in comment
    assert "untracked and not ignored: quality.json." in comment

    record = project.folder / "run.jsonl"
    record.write_text("".join(record.read_text().splitlines(keepends=True)[:-1]))
    bench(f"{line} --resume run.jsonl", status=1)
    assert bench.json("report run.jsonl")["complete"]
