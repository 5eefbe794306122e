"""A user's own text, through whole runs."""

import json

import pytest
from msgspec.structs import replace

from bench._decide.decision import decide
from bench._digest.digesting import make_digest
from bench._judge.traffic import Traffic
from bench._record.record import read_record
from command import SMALL
from records import MIOPEN, write_run

LOG = "".join(json.dumps({"input": f"Line {name}."}) + "\n" for name in "abbacdadddcebf")

# Tone, with a frozen form and a part for each semicolon. Case makes no difference to it.
WORDY = """
import dataclasses, os, time
import bench
from bench_tone import model, plugin

class Wordy(model.Tone):
    loaded = False

    def prepare(self, sentence):
        frozen = sentence.frozen.get("wordy")
        if frozen is None:
            time.sleep(0.02 if self.loaded else float(os.environ.get("LOAD_S", 0)))
            self.loaded = True
        sounds = frozen or sentence.text.lower()
        parts = map(bench.Sentence, sounds.split(";"))
        first, *others = (model.Tone.prepare(self, part).input for part in parts)
        return bench.Prepared(first, 1, "frozen" if frozen else "lower", others, frozen=sounds)

@bench.hookimpl
def bench_models():
    return [dataclasses.replace(plugin.bench_models()[0], name="wordy", model="wordy:Wordy")]
"""


def test_a_replay_keeps_the_logs_order_and_its_repeats(bench):
    flags = "--replay --sentences 2 --processes 2 --record-text --fidelity none --out run.jsonl"
    progress = bench(
        f"run --model tone --backends synthetic,synthetic --corpus - {flags}", stdin=LOG
    )
    assert (
        "as JSON Lines, key `input`: 6 distinct sentences. The first is “Line a.”"
        in progress.stderr
    )
    texts = bench.lines("header")[0]["sentences"]
    first = {line["id"] for line in bench.lines("process") if line["variant"] == "synthetic"}
    asked = [
        (texts[sample["sentence"]]["text"][5], sample["scenario"])
        for sample in bench.lines("sample")
        if sample["process"] in first and sample["scenario"] in ("novel", "repeat", "revisit")
    ]
    assert "".join(name for name, _ in asked) == "abbacdadddc"
    assert [name for name, scenario in asked if scenario == "novel"] == list("abcd")
    report = bench.json("report run.jsonl")
    backend = report["backends"]["synthetic"]
    assert [backend[name]["n"] for name in ("novel", "repeat", "revisit", "replay")] == [
        4,
        3,
        4,
        11,
    ]
    assert {c["scenario"]: c["pairs"] for c in report["comparisons"]}["revisit"] == 4
    assert make_digest(read_record(bench.folder / "run.jsonl")).replay
    assert "57.1%" in " ".join(report["warnings"])
    assert "have different sentences" in " ".join(report["warnings"])


def test_a_replay_prices_new_text_but_no_repeats(tmp_path):
    digest = make_digest(read_record(write_run(tmp_path / "run.jsonl", MIOPEN, twins=False)))

    def decided(run, rate):
        return decide([run], Traffic(repeat_rate=rate)).groups[0]

    replay = replace(digest, replay=True)
    assert (decided(digest, 0.99).default, decided(replay, 0.99).default) == ("on", None)
    group = decided(replay, 0)
    assert (group.default, group.margins[0].break_even_repeat_rate) == ("off", None)
    assert "without --replay" in " ".join(group.cautions)


def test_a_logs_repeat_rate_feeds_a_decision(bench):
    write_run(bench.folder / "run.jsonl", MIOPEN)
    for repeats, default in ((1, "off"), (99, "on")):
        (bench.folder / "log.txt").write_text("Again.\n" * repeats + "Once.\n")
        assert bench.json("decide run.jsonl --traffic log.txt")["groups"][0]["default"] == default
    assert bench.json("corpus show log.txt")["repeat_rate"] == 0.98


def test_parts_are_timed_whole_and_text_time_is_kept_apart(bench):
    bench.add_plugin("wordy", WORDY)
    bench.environment["LOAD_S"] = "1"
    (bench.folder / "mine.txt").write_text("One; two; three.\nONE; TWO; THREE.\nFour; five; six.\n")
    flags = "--model wordy --backends synthetic[ms=30] --corpus mine.txt --processes 1"
    report = bench.run(f"{flags} --scenarios novel")
    backend = report["backends"]["synthetic[ms=30]"]
    novel = backend["novel"]
    assert novel["n"] == 2, "two lines with one input count once"
    assert 30 <= novel["first_audio_ms"] <= novel["median_ms"] - 60
    assert novel["text_ms"] >= 20
    text_times = [s["text_ms"] for s in bench.lines("header")[0]["sentences"].values()]
    assert max(text_times) < 1000, "loading the phonemiser is not part of it"
    assert (backend["fidelity"]["grade"], backend["fidelity"]["length_ratio"]) == ("matches", 1)
    shown = bench("report run.jsonl").stdout
    assert "phonemes (lower)" in " ".join(shown.split())
    assert "first chunk" in shown


def test_a_frozen_corpus_is_the_same_work_without_the_phonemiser(bench):
    bench.add_plugin("wordy", WORDY)
    (bench.folder / "mine.txt").write_text("1. One; two.\n2. Three.\n3. One; two.\n")
    bench("corpus freeze mine.txt --model wordy --out frozen.jsonl")
    assert bench.json("corpus show frozen.jsonl")["requests"] == 3
    for name in ("mine.txt", "frozen.jsonl"):
        bench(f"run --model wordy --corpus {name} {SMALL} --out {name}.run")
    mine, frozen = (bench.lines("header", f"{n}.run")[0] for n in ("mine.txt", "frozen.jsonl"))
    assert "frozen with lower" in " ".join(frozen["notes"])
    novel = mine["plan"]["rounds"][0]["novel"]
    for name in novel:
        assert mine["sentences"][name]["input_hash"] == frozen["sentences"][name]["input_hash"]
        assert frozen["sentences"][name]["text_ms"] is None
    assert "exists" in bench.refuses("corpus freeze mine.txt --out frozen.jsonl")


def test_real_kokoro_speaks_long_and_odd_text(bench):
    lines = [
        "The night train was late again, so we waited. " * 12,
        "🙂",
        "Gate ② is open。",
        "你好",
    ]
    (bench.folder / "mine.txt").write_text("\n".join(lines), encoding="utf-8")
    flags = "--corpus mine.txt --processes 1 --scenarios novel --fidelity none"
    report = bench.run(f"--backends onnx {flags}")
    long = report["backends"]["onnx"]["novel"]["by_length"]["long"]
    assert long["first_audio_ms"] < long["median_ms"]
    sentences = bench.lines("header")[0]["sentences"]
    (sample,) = (s for s in bench.lines("sample") if sentences[s["sentence"]]["parts"] == 2)
    assert sample["output_length"] == pytest.approx(
        sentences[sample["sentence"]]["stock_length"], rel=0.01
    )
    assert "nothing to pronounce" in " ".join(report["warnings"])
