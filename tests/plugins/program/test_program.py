"""The `program` backend, around small real programs."""

import shlex
import sys

import numpy as np
import pytest

from bench import InputError, Unavailable
from own_code import Loaded, as_a_worker, write

SPEAK = """
    import argparse, io, os, sys, time, wave
    parser = argparse.ArgumentParser()
    for flag in ("--text", "--out", "--mode", "--mib"):
        parser.add_argument(flag)
    given = parser.parse_args()
    text = open(given.text, "rb").read() if given.text else sys.stdin.buffer.read()
    pcm = b"".join(bytes([0, byte]) for byte in text)  # So the audio shows what it was told.
    file = io.BytesIO()
    with wave.open(file, "wb") as wav:
        wav.setparams((1, 2, 8000, 0, "NONE", ""))
        wav.writeframes(pcm)
    audio = {"pcm": pcm, "cut": file.getvalue()[:-4], "text": b"Saved it.\\n", "mute": b""}
    audio = audio.get(given.mode, file.getvalue())
    if b"skip" in text:
        sys.exit()
    with open(given.out, "wb") if given.out else sys.stdout.buffer as out:
        out.write(audio[:-2])
        out.flush()
        time.sleep(0.03 if given.mode == "slow" else 0)
        out.write(audio[-2:])
    spike = b"x" * (int(given.mib or 0) << 20)
    if given.mode == "kill":
        os.kill(os.getpid(), 9)
    os._exit(3 if b"fail" in text else 0)
"""
COMMAND = f"{shlex.quote(sys.executable)} -S speak.py"


@pytest.fixture
def load(tmp_path):
    write(tmp_path, "app/speak.py", SPEAK)
    with as_a_worker(tmp_path):
        yield lambda flags="", command=COMMAND: Loaded(
            f"program[folder=app,command={command} {flags}]"
        )


def told(output):
    return (output.values * 128).astype(np.int8).tobytes().decode()


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--text {input}",
        "--out={output}",
        "--mode pcm,rate=8000",
        "--text {input} --out {output}",
    ],
)
def test_the_text_arrives_untouched_and_the_audio_comes_back(load, tmp_path, flags):
    text = "--help; $(touch pwned) 'naïve' {output} %s" + " on" * 30_000
    output = load(flags)(text)
    assert (told(output), output.rate) == (f"{text}\n", 8000)
    assert list(tmp_path.rglob("pwned")) == []


def test_audio_on_stdout_is_timed_as_it_comes(load):
    speak = load("--mode slow")
    speak()
    assert speak.result["chunks_ms"][-1] >= 30
    assert len(speak.result["chunks_ms"]) >= 2


@pytest.mark.parametrize(
    ("flags", "text", "kind", "said"),
    [
        ("", "fail", "exit status 3", "ended with"),
        ("--out {output}", "fail", "exit status 3", "ended with"),
        ("--unknown", "Hello.", "exit status 2", "ended with"),
        ("--mode kill", "Hello.", "signal 9", "ended with"),
        ("--mode cut", "Hello.", "cut stream", "shorter"),
        ("--mode pcm", "Hello.", "not audio", "give `rate`"),
        ("--mode mute", "Hello.", "not audio", "no samples"),
        ("--mode text,rate=8000", "Hello.", "not audio", "It wrote text."),
    ],
)
def test_each_fault_is_a_failed_request_of_its_kind(load, flags, text, kind, said):
    speak = load(flags)
    assert speak(text) is None
    assert speak.result["miss"] == kind
    assert said in speak.result["reason"]


def test_the_last_requests_file_does_not_pass_for_this_ones(load):
    speak = load("--out {output}")
    assert speak() is not None
    assert speak("skip") is None


def test_a_relative_program_is_found_in_the_folder(load, tmp_path):
    write(tmp_path, "app/run", f"#!/bin/sh\nexec {COMMAND}\n").chmod(0o755)
    assert told(load(command="./run")()) == "Hello.\n"


def test_mistakes_in_the_command_are_explained(load):
    with pytest.raises(Unavailable, match="no program `absent-tts`"):
        load(command="absent-tts")
    with pytest.raises(InputError, match="never put into the command"):
        load("{text}")


def test_a_run_counts_the_programs_memory_alone_however_brief_and_says_what_is_timed(bench):
    write(bench.folder, "speak.py", SPEAK)
    items = ",".join(f"{n}=program[command={COMMAND} --mib {n}]" for n in (0, 120))
    flags = "--processes 1 --sentences 3 --scenarios novel --fidelity none"
    report = bench.run(f"--backends {shlex.quote(items)} {flags}")
    small, large = (row["memory"]["peak_rss_bytes"] >> 20 for row in report["backends"].values())
    assert 3 < small < 22  # The worker, with NumPy, has about 30 MiB.
    assert 120 < large < 145
    of_large = {line["id"] for line in bench.lines("process") if line["variant"] == "120"}
    samples = [line for line in bench.lines("sample") if line["process"] in of_large]
    assert min(line["memory"]["rss"] for line in samples) > 120 << 20
    shown = " ".join(bench("report run.jsonl").stdout.split())
    assert "each request includes its start" in shown
    assert "serve" not in shown.lower()

    limited = f"--backends {shlex.quote(items)} {flags} --memory-limit 100M"
    rows = bench.run(limited, status=1, out="limited.jsonl")["backends"].values()
    assert [row["status"] for row in rows] == ["ok", "out-of-memory"]
