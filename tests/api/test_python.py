import json
import logging
import os
import subprocess
import sys

import pytest

from bench import InputError, api
from bench._cli.main import main
from bench._plan.request import read_keywords
from records import MIOPEN, write_run

TONE = {"model": "tone", "corpus": "short", "processes": 1, "sentences": 2}
TONE |= {"scenarios": "novel", "fidelity": "none"}


def test_a_run_returns_the_report_and_prints_nothing(tmp_path, capfd, caplog, monkeypatch):
    path = tmp_path / "run.jsonl"
    with caplog.at_level(logging.INFO, "bench"):
        report = api.run(path, backends=["a=synthetic[ms=20]", "b=synthetic[fail=crash]"], **TONE)
    assert capfd.readouterr() == ("", "")
    assert "Round 1 of 1" in caplog.messages
    assert report["backends"]["a"]["novel"]["median_ms"] >= 20
    assert report["backends"]["b"]["status"] == "failed"

    monkeypatch.setattr("signal.signal", lambda *a: None)
    main(["report", str(path), "--format", "json"])
    assert report == api.load(str(path)) == json.loads(capfd.readouterr().out)


def test_a_run_is_resumed(tmp_path):
    path = tmp_path / "run.jsonl"
    api.run(path, **TONE)
    path.write_text(path.read_text().partition("\n")[0] + "\n")
    assert not api.load(path)["complete"]
    report = api.run(path, resume=True)
    assert (report["complete"], report["backends"]["synthetic"]["novel"]["n"]) == (True, 2)


def test_keywords_mean_what_the_flags_do():
    keywords = {"quick": True, "replay": False, "corpus": None, "seed": -1, "memory_limit": "1G"}
    parsed = read_keywords(keywords | {"sweep": ["a=1,2", "b=3"], "scenarios": ("x", "y")})
    assert {name: value for name, value in parsed.items() if value is not None} == {
        "quick": True,
        "replay": False,
        "seed": -1,
        "memory_limit_bytes": 1 << 30,
        "sweeps": ["a=1,2", "b=3"],
        "scenarios": ("x", "y"),
    }


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"sentence": None}, "Did you mean `sentences`"),
        ({"help": True}, "no keyword `help`"),
        ({"sentences": 0}, "above zero"),
        ({"quick": "no"}, "--quick"),
        ({"backends": []}, "empty"),
        ({"model": "tone"}, "never overwritten"),
    ],
)
def test_a_mistake_is_an_input_error(flags, message, tmp_path, capsys):
    with pytest.raises(InputError, match=message):
        api.run(write_run(tmp_path / "run.jsonl", MIOPEN), **flags)
    assert capsys.readouterr() == ("", "")


def test_loading_refuses_what_is_no_record():
    with pytest.raises(InputError, match="not a bench record"):
        api.load(__file__)


def test_the_api_needs_neither_a_runtime_nor_pytest():
    absent = "import sys; sys.modules.update(torch=None, pytest=None)"
    program = f"{absent}; import bench.api, bench.testing"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


_SPEAKERS = """
import os, sys
from bench.api import speaker

before = os.getcwd(), os.environ["PWD"], sys.argv[:]
program = speaker("program[command=cat tone.pcm,rate=8000,folder=project]")
for speak in (program, *(speaker("function[call=tts.py:speak,folder=project]") for _ in "12")):
    assert len(speak("A private sentence.")[0]) == 800
    assert (os.getcwd(), os.environ["PWD"], sys.argv) == before
"""


def test_a_speaker_leaves_its_callers_folder_and_files_alone(tmp_path):
    (project := tmp_path / "project").mkdir()
    (project / "tone.pcm").write_bytes(bytes([0, 16, 0, 240]) * 400)
    (project / "tts.py").write_text("def speak(text): return open('tone.pcm', 'rb').read(), 8000")
    (scratch := tmp_path / "tmp").mkdir()
    before = set(tmp_path.rglob("*"))
    variables = os.environ | {"PWD": str(tmp_path), "TMPDIR": str(scratch)}
    command = [sys.executable, "-c", _SPEAKERS, "--mine"]
    subprocess.run(command, cwd=tmp_path, env=variables, check=True)
    assert set(tmp_path.rglob("*")) == before
