"""Engines side by side: models of their own, predicted quality, and budgets."""

import re
import shlex

import pytest

from bench import api
from bench._registry import Registry
from command import ROOT, SMALL, Bench

ENGINES = "piper=onnx[model=piper],espeak=program[command=espeak-ng --stdout]"


@pytest.fixture(scope="module")
def engines(tmp_path_factory, program):
    program("espeak-ng")
    bench = Bench(tmp_path_factory.mktemp("engines"))
    flags = "--corpus short --processes 1 --sentences 5 --scenarios novel --measures mos"
    return bench, bench.run(f"--backends '{ENGINES}' {flags} --save-audio")


def test_each_is_judged_on_its_own_and_the_finding_names_the_trade(engines):
    _, report = engines
    piper, espeak = report["backends"].values()
    assert [row["fidelity"]["grade"] for row in (piper, espeak)] == ["matches"] * 2
    assert re.match(
        r"`espeak` is the quickest .* `piper`.* predicted to sound best", report["finding"]
    )
    assert (piper["model_bytes"] >> 20, espeak["model_bytes"]) == (60, None)
    assert piper["takes_text"]
    assert 0 < espeak["novel"]["cpu_rtf"] < piper["novel"]["cpu_rtf"]


def test_beside_an_engine_the_users_own_voices_are_not_held_to_each_other(bench):
    other = "british=program[command=espeak-ng -v en-gb -s 130 --stdout]"
    report = bench.run(f"--backends '{ENGINES},{other}' --corpus short {SMALL} --scenarios novel")
    assert report["barred"] == {}

    (group,) = bench.json("decide run.jsonl")["groups"]
    assert "--reference none" in group["command"]
    assert "--model" not in group["command"]
    own = f"{ENGINES.partition('],')[2]},{other}"
    bench.run(f"--backends '{own}' --corpus short {SMALL} --reference none", out="next.jsonl")
    assert [each["runs"] for each in bench.json("decide run.jsonl next.jsonl")["overall"]] == [2]


def test_engines_are_not_published_as_the_usual_model(engines):
    bench, _ = engines
    assert {row["model"] for row in bench.json("board run.jsonl")["rows"]} == {"engines"}
    assert "cpu-no-onednn" not in bench("decide run.jsonl").stdout


def test_quality_is_a_paired_difference(engines):
    piper, espeak = (row["measures"]["mos"] for row in engines[1]["backends"].values())
    assert (piper["n"], espeak["n"]) == (5, 5)
    assert 1 < espeak["mean"] < piper["mean"] < 5
    apart = espeak["difference"]
    assert apart["low"] < apart["mean"] == pytest.approx(espeak["mean"] - piper["mean"])


def test_the_page_plots_quality_and_has_a_player_for_each(engines):
    page = engines[0]("report run.jsonl --format html").stdout
    assert ("Quality against time" in page, page.count("<audio")) == (True, 2)


def test_the_printed_command_names_each_model(engines):
    comment = engines[0]("report run.jsonl --format markdown").stdout
    assert "piper=onnx[model=piper]" in shlex.split(re.search("bench run .*", comment)[0])[3]


def test_a_synthetic_row_labels_the_whole_run(bench):
    report = bench.run(f"--backends 'a=synthetic[model=tone],b=synthetic[model=tone]' {SMALL}")
    assert report["weights"]["kind"] == "synthetic"


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ("--backends onnx[model=pipr]", "Did you mean `piper`"),
        ("--backends onnx[model=piper] --reference cpu", "judged on its own"),
        ("--backends cpu,onnx[model=piper,voice=de_DE-thorsten-low]", "voices for one --language"),
        ("--backends cpu[model=gpt-sovits]", "in a run of its own"),
        ("--language es --measures mos", "`mos` knows only `en`, not `es`"),
        ("--backends program[command=x] --corpus own.txt --measures mos", "with --language"),
        ("--fail-above speed=3", "rtf=0.5, audible=300ms"),
        ("--fail-above rtf=0", "rtf=0.5, audible=300ms"),
    ],
)
def test_a_mistake_is_named(bench, flags, named):
    (bench.folder / "own.txt").write_text("Hola, buenos días.\nEl tren sale a las ocho.\n")
    assert named in bench.refuses(f"run {flags}")


def test_without_a_reference_nothing_is_compared(simulation):
    report = simulation.report("run --backends planted,b=planted[gain=30,ms=30] --reference none")
    assert report["barred"] == {}
    assert report["finding"].startswith("`b` is the quickest on new sentences")
    assert "--reference none" in simulation.printed(f"report {simulation.out} --format markdown")


@pytest.mark.parametrize(
    ("limit", "status"),
    [
        *((f"{key}={value}", 0) for key, value in (("rtf", 9), ("audible", "1s"), ("start", 60))),
        *((limit, 1) for limit in ("rtf=0.001", "audible=50ms", "start=100ms", "memory=50M")),
        ("memory=1G", 0),
    ],
)
def test_a_budget_gates_a_lone_backend(simulation, limit, status):
    flags = f"--fidelity none --fail-above rtf=99 --fail-above {limit}"
    gate = simulation.report(f"run --backends planted {flags}", status)["gate"]
    assert (len(gate["tripped"]), gate["undecided"]) == (status, [])


def test_a_budget_from_python(tmp_path):
    few = {"processes": 1, "sentences": 1, "scenarios": "novel", "model": "tone"}
    limits = {"audible": "10ms", "rtf": 5}
    report = api.run(tmp_path / "r.jsonl", backends="synthetic[ms=40]", fail_above=limits, **few)
    (tripped,) = report["gate"]["tripped"]
    assert re.fullmatch(r"The wait for sound of .* is \d+ ms, above 10 ms\.", tripped)


def test_the_fixed_cost_is_told_from_that_of_speech(bench):
    (bench.folder / "tts.py").write_text(
        "import time\ndef speak(text):\n    time.sleep(0.1 + 0.001 * len(text))\n"
        "    return b'\\0\\x20\\0\\xe0' * 200 * len(text), 4000"
    )
    flags = "--processes 1 --sentences 9 --scenarios novel --fidelity none"
    novel = bench.run(f"--backends a=function[call=tts.py:speak] {flags}")["backends"]["a"]["novel"]
    assert (novel["fixed_ms"], novel["ms_per_s"]) == pytest.approx((100, 10), rel=0.3)


def test_the_corpora_of_replies_and_passages():
    replies, passages = (
        Registry.discover().corpora[n].sentences() for n in ("replies", "passages")
    )
    assert {len(each.text.split()) for each in replies} == {1, 2, 3}
    assert all(900 < len(each.text) < 4500 for each in passages)


def test_a_file_can_be_kept_whole(bench):
    (bench.folder / "story.txt").write_text("It rained.\n\nThen it stopped.\nWe left.\n")
    shown = bench("corpus show story.txt --corpus-format whole").stdout
    assert "It rained. Then it stopped. We left." in shown


def test_a_robotic_voice_that_is_misheard_is_not_broken(bench):
    espeak = bench.json(f"report {ROOT}/results/engines.jsonl")["backends"]["espeak"]["fidelity"]
    assert (espeak["grade"], espeak["word_error_rate"] > 0.2) == ("matches", True)
