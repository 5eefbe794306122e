"""A function gets all that a built-in backend gets, through the real command."""

import shlex
import sys

import pytest

from command import ROOT, SMALL, Bench
from own_code import write

TTS = """
    import os, sys, time
    import numpy as np

    print("loading")
    time.sleep(0.2)
    held = np.ones(60 << 20, "u1")
    leaked = []
    cache = os.environ["TRITON_CACHE_DIR"]
    os.makedirs(cache, exist_ok=True)
    with open("starts.txt", "a") as log:
        print(len(os.listdir(cache)), os.environ.get("MOOD"), os.environ.get("WRAPPED"), file=log)
    open(os.path.join(cache, "kernel"), "w").close()

    def vocode(ms):
        time.sleep(ms / 1000)

    def speak(text, ms=1, api_key="", licence="", fault="", leak_kb=0):
        print('{"result": "not the protocol"}')
        assert "torch" not in sys.modules and isinstance(ms, int)
        vocode(ms)
        leaked.append(b"x" * (leak_kb << 10))
        if fault == "raise":
            raise ValueError(f"{api_key} and {licence} were refused")
        if fault == "exit":
            os._exit(3)
        if fault == "none":
            return None
        return 0.3 * np.sin(np.arange(100 * len(text)) * 0.2), 8000
"""
ITEM = "function[call=tts.py:speak"


@pytest.fixture
def bench(bench):
    write(bench.folder, "tts.py", TTS)
    return bench


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("swept"))
    write(bench.folder, "tts.py", TTS)
    python = write(bench.folder, "python", f'#!/bin/sh\nWRAPPED=yes exec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    item = f"own={ITEM},python=./python,env.MOOD=calm]"
    return bench, bench.run(f"--backends '{item}' --sweep ms=1,30 --processes 1 --sentences 2")


def test_a_sweep_reaches_the_functions_own_setting(swept):
    assert list(swept[1]["backends"]) == ["own[ms=1]", "own[ms=30]"]
    assert swept[1]["backends"]["own[ms=30]"]["novel"]["median_ms"] >= 30


def test_it_gets_every_scenario_that_applies_and_memory_and_a_grade(swept):
    bench, report = swept
    row = report["backends"]["own[ms=30]"]
    spoken = {line["scenario"] for line in bench.lines("sample")}
    assert spoken >= {"novel", "repeat", "revisit", "restart-seen", "restart-unseen"}
    assert row["cold"]["load_ms"] >= 200
    assert row["memory"]["peak_rss_bytes"] > 60 << 20
    assert row["fidelity"]["grade"] == "matches"


def test_it_starts_in_its_interpreter_with_its_variables_and_private_caches(swept):
    starts = (swept[0].folder / "starts.txt").read_text().splitlines()
    assert set(starts) == {"0 calm yes", "1 calm yes"}
    assert starts.count("1 calm yes") == 2  # Each variant's restart, and nothing else.


def test_no_report_speaks_of_servers(swept):
    assert "serve" not in swept[0]("report run.jsonl").stdout.lower()


def test_a_strangers_record_cannot_choose_the_function_or_its_options(bench, swept):
    header = (swept[0].folder / "run.jsonl").read_text().splitlines()[0]
    (bench.folder / "theirs.jsonl").write_text(f"{header}\n")
    bench.environment["BENCH_CACHE_DIR"] = str(bench.folder / "cache")
    said = bench.refuses("run --resume theirs.jsonl")
    assert all(word in said for word in ("`call`", "`ms`", "not taken from a record"))
    assert not (bench.folder / "starts.txt").exists()


def test_faults_are_rows_and_secrets_stay_out_of_the_record(bench):
    secrets = "api_key=opensesame,licence=9f8e7d6c5b4a"
    items = f"{ITEM},fault=raise,{secrets}],exit={ITEM},fault=exit],none={ITEM},fault=none],{ITEM}]"
    rows = list(bench.run(f"--backends '{items}' {SMALL}", status=1)["backends"].values())
    assert [row["status"] for row in rows] == ["failed", "failed", "failed", "ok"]
    for row, said in zip(rows, ("ValueError", "exit status 3", "(samples, rate)"), strict=False):
        assert said in row["reason"]
    recorded = (bench.folder / "run.jsonl").read_text()
    assert "fault=raise" in recorded
    assert [s for s in ("opensesame", "9f8e7d6c5b4a", str(bench.folder)) if s in recorded] == []


AMDSMI = """
    import os

    def amdsmi_init(): pass
    def amdsmi_get_processor_handles(): return [0]
    def amdsmi_get_gpu_driver_info(handle): return {"driver_version": "6.12"}
    def amdsmi_get_gpu_process_list(handle):
        return [{"pid": int(p), "memory_usage": {"vram_mem": 3 << 30}} for p in os.listdir("card")]
"""


def test_a_gpu_that_it_uses_without_torch_is_found_through_the_driver(bench):
    bench.add_module("amdsmi", AMDSMI)
    (bench.folder / "card").mkdir()
    write(bench.folder, "gpu.py", "from tts import *\nopen(f'card/{os.getpid()}', 'w').close()")
    report = bench.run(f"--backends 'function[call=gpu.py:speak],{ITEM}]' {SMALL}")
    rows = report["backends"].values()
    found = [(row["device"]["kind"], row["memory"]["peak_device_bytes"]) for row in rows]
    assert found == [("rocm", 3 << 30), ("cpu", None)]


def test_a_soak_finds_its_leak(bench):
    line = f"soak --backends '{ITEM},ms=0,leak_kb=200]' --requests 200 --out soak.jsonl"
    assert "leak" in bench(f"{line} --fail-leak", status=1).stderr
    (row,) = bench.json("report soak.jsonl")["backends"].values()
    assert row["memory"]["peak_rss_bytes"] > 100 << 20


def test_a_profile_names_its_functions_and_their_native_calls(bench):
    (row,) = bench.json(f"profile --backend '{ITEM},ms=50]' --out trace.json")["backends"].values()
    stages = {line["name"]: line["novel"]["ms"] for line in row["breakdown"]["stages"]}
    assert stages["speak"] >= stages["vocode"] >= 50
    assert row["breakdown"]["operators"][0]["name"] == "time.sleep"


def test_the_examples_have_ten_lines_at_most_and_are_those_of_the_manual():
    page = (ROOT / "docs/your-code.md").read_text(encoding="utf-8")
    examples = [path.read_text() for path in ROOT.glob("docs/examples/functions/*.py")]
    assert [(text in page, len(text.splitlines()) <= 10) for text in examples] == [(True, True)] * 3


@pytest.mark.slow(reason="installs an environment")
def test_the_examples_speak(bench, environment):
    from scripts import example_files

    python = environment("examples", "kokoro-onnx", "piper-tts", "sherpa-onnx")
    example_files.write(bench.folder)
    piper = f"{shlex.quote(str(python))} -m piper -m en_US-ljspeech-medium.onnx --output-raw"
    kokoro = f"function[call=with_kokoro_onnx.py:Speaker,voice=built_in,python={python}]"
    for items in (
        f"one={kokoro},other={kokoro}",  # Alone, it would have nothing to be graded against.
        f"function[call=with_piper.py:speak,python={python}],"
        f"function[call=with_sherpa_onnx.py:speak,python={python}],"
        f"program[command={piper},rate=22050]",
    ):
        flags = "--corpus short --processes 1 --sentences 2 --scenarios repeat"
        report = bench.run(f"--backends {shlex.quote(items)} {flags}", out=f"{len(items)}.jsonl")
        grades = {row["fidelity"]["grade"] for row in report["backends"].values()}
        assert grades <= {"matches", "close"}
