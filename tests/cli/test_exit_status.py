"""Status 1 for broken audio and failed requests, and 3 for a gate that cannot tell."""

import pytest

from own_code import write
from records import Costs, write_run

SPEAK = """
import threading, zlib, numpy

def speak(text, silent=False, crowded=""):
    at = numpy.arange(8000) / 8000
    audio = numpy.sin(at * (900 + zlib.crc32(text.encode()) % 2000)) / 4 * (not silent)
    if crowded and threading.current_thread() is not threading.main_thread():
        return audio[:1000], 8000
    return audio, 8000
"""


@pytest.mark.parametrize(
    "command",
    [
        "run --processes 1 --sentences 1 --scenarios novel",
        "soak --requests 3",
        "load --listeners 1 --duration 1",
    ],
)
def test_broken_audio_fails_without_a_gate(bench, command):
    write(bench.folder, "tts.py", SPEAK)
    done = bench(f"{command} --backends f=function[call=tts.py:speak,silent=true]", 1)
    assert "silent" in done.stdout


def test_a_level_with_broken_audio_is_not_served(bench):
    write(bench.folder, "tts.py", SPEAK)
    backend = "f=function[call=tts.py:speak,crowded=cut,concurrency=4]"
    bench(f"load --backends {backend} --duration 1 --out run.jsonl", 1)
    report = bench.json("report run.jsonl")
    (level,) = report["backends"]["f"]["load"]["levels"]
    assert (level["met_share"], level["grade"]) == (1, "broken")
    assert report["backends"]["f"]["load"]["capacity"] == 0
    assert report["finding"].startswith("`f` cannot serve even one listener, and its audio is")


@pytest.mark.parametrize(
    ("new", "rounds", "status"),
    [
        (Costs(100, 100, noise=0.01), 6, 0),
        (Costs(30, 30, noise=0.6), 6, 0),
        (Costs(100, 100, noise=0.6), 3, 3),
        (Costs(100, 100), 1, 3),
        (Costs(100, 100, grade="broken"), 1, 1),
        (Costs(150, 150, noise=0.01), 6, 1),
    ],
    ids=["same", "noisy gain", "noisy", "no interval", "broken", "slower"],
)
def test_a_gate_passes_only_if_twice_its_limit_is_ruled_out(bench, new, rounds, status):
    old, size = Costs(100, 100), {"rounds": rounds, "sentences": 2 * rounds}
    write_run(bench.folder / "both.jsonl", {"old": old, "new": new}, **size)
    said = bench("run --resume both.jsonl --fail-slower 10", status).stderr
    assert ("The gate cannot tell." in said) == (status == 3)
    write_run(bench.folder / "old.jsonl", {"a": old}, **size)
    write_run(bench.folder / "new.jsonl", {"a": new}, **size)
    bench("compare old.jsonl new.jsonl --fail-slower 10", status)
    bench("compare old.jsonl new.jsonl", int(new.grade == "broken"))
