"""Word errors, and Whisper on real speech."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench_transcribe.words import word_errors

WORDS = st.lists(st.sampled_from(["red", "green", "boat", "sails", "home"]), min_size=1)
SPEAK = """
import numpy, onnxruntime
from bench import Cache, ModelContext, Sentence
from bench.forms import ONNX_FILE
from bench_piper.form import OnnxPiper
from bench_piper.model import Piper

model = Piper(ModelContext({"voice": "en_US-ljspeech-medium"}, Cache.default(), print))
form = OnnxPiper(model.provide(ONNX_FILE, {}))
session = onnxruntime.InferenceSession(form.path)

def speak(text, skip=0):
    part = model.prepare(Sentence(" ".join(text.split()[skip:]) or text)).input
    audio = form.output(session.run(None, form.feeds(part)))
    return audio.values, audio.rate
"""


@pytest.mark.parametrize(
    ("text", "heard", "counts", "changes"),
    [
        ("Dr. Lee paid $20.", "doctor lee paid twenty dollars", (0, 0), ()),
        ("Mind the teacup!", "mind the tea cup", (0, 0), ()),
        ("Turn left at the bank.", "Turn at the tank.", (2, 1), (("left", ""), ("bank", "tank"))),
        ("今天很好", "今天好", (1, 1), (("很", ""),)),
        ("Two words", "", (2, 2), (("2 words", ""),)),
    ],
)
def test_errors_are_counted_after_normalising(text, heard, counts, changes):
    found = word_errors(text, heard)
    assert ((found.errors, found.lost), found.changes) == (counts, changes)


@given(WORDS, st.integers(0, 5))
def test_words_cut_from_the_end_are_lost(words, cut):
    kept = words[: max(0, len(words) - cut)]
    found = word_errors(" ".join(words), " ".join(kept))
    assert (found.words, found.lost) == (len(words), len(words) - len(kept))


def test_whisper_grades_a_lone_backend_now_or_later_and_keeps_the_words_private(bench):
    (bench.folder / "tts.py").write_text(SPEAK)
    (bench.folder / "own.txt").write_text(
        "Please bring the yellow basket back before dinner, and close the garden gate.\n"
        "Seven quiet horses walked along the river until they reached the old bridge.\n"
    )
    line = "--corpus own.txt --processes 1 --scenarios novel "
    line += "--backends 'a=function[call=tts.py:speak"
    good = bench.run(f"{line}]' --transcribe openai/whisper-tiny")["backends"]["a"]["fidelity"]
    assert (good["grade"], good["words"]) == ("matches", 26)
    assert good["word_error_rate"] < 0.1

    cut = bench.run(f"{line},skip=3]' --save-audio", out="cut.jsonl")["backends"]["a"]["fidelity"]
    assert (cut["grade"], cut["is_alone"]) == ("matches", True)
    flags = "--model openai/whisper-tiny --corpus own.txt --out words.jsonl"
    bench(f"transcribe cut.jsonl {flags}", status=1)
    later = bench.json("report words.jsonl")["backends"]["a"]["fidelity"]
    assert later["grade"] == "broken"
    assert "lost" in later["deviations"][0]
    assert "horses" not in (bench.folder / "words.jsonl").read_text()


def test_other_languages_lose_only_case_and_punctuation():
    assert word_errors("¿Dónde está Ana?", "dónde está ana", "es").errors == 0
    assert word_errors("आज ठंड है।", "आज ठंडा है", "hi").changes == (("ठंड", "ठंडा"),)
