import json
import os
import subprocess
import sys

import pytest

from bench import Cache, InputError, ModelContext, Sentence, Unspeakable
from bench_piper import voice
from bench_piper.model import Piper
from command import ROOT

NAME = "en_US-ljspeech-medium"


def piper(chosen=NAME):
    return Piper(ModelContext({"voice": chosen}, Cache.default(), print))


@pytest.fixture
def local(tmp_path):
    """A copy of the voice, as a user would keep it."""
    graph = voice.locate(NAME, print).graph.path
    (tmp_path / "mine.onnx").symlink_to(graph)
    (tmp_path / "mine.onnx.json").write_bytes(graph.with_suffix(".onnx.json").read_bytes())
    return tmp_path / "mine.onnx", tmp_path / "mine.onnx.json"


def test_a_real_voice_repeats_itself_exactly_and_has_the_predicted_lengths(bench):
    flags = "--model piper --corpus short --processes 1 --sentences 2 --scenarios novel"
    report = bench.run(flags)
    fidelity = report["backends"]["onnx"]["fidelity"]
    assert report["weights"]["source"] == f"rhasspy/piper-voices/{NAME}"
    assert fidelity["grade"] == "matches"
    assert min(fidelity["correlation"], fidelity["noise"]["correlation"]) > 0.9999
    (header,) = bench.lines("header")
    for sample in bench.lines("sample"):
        assert sample["output_length"] == header["sentences"][sample["sentence"]]["stock_length"]


def test_each_sentence_is_a_part_with_padding_between_its_phonemes():
    prepared = piper().prepare(Sentence("Hi, you. Go!"))
    assert prepared.frozen == "hˈaɪ, juː.\nɡˈəʊ!"
    start, pad, end, mark = 1, 0, 2, 4
    ids = prepared.continuation[0]["ids"]
    assert (ids[0], set(ids[1:-1:2]), ids[-3], ids[-1]) == (start, {pad}, mark, end)
    for text in ("…", "on and " * 400):
        with pytest.raises(Unspeakable):
            piper().prepare(Sentence(text))


def test_numbers_abbreviations_and_control_characters_are_read_through():
    spoken = piper().prepare(Sentence("At 5 p.m. we\0 paid 1,000.5 pounds.")).frozen
    assert "θˈaʊzənd pɔɪnt" in spoken and "\n" not in spoken


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_voice_of_ones_own_reads_however_its_json_was_saved(local, encoding):
    graph, config = local
    config.write_text(config.read_text(encoding="utf-8"), encoding=encoding, newline="\r\n")
    assert piper(str(graph)).prepare(Sentence("Hello.")) == piper().prepare(Sentence("Hello."))


def test_a_voice_that_cannot_be_used_is_refused_with_the_cause(local):
    graph, config = local
    with pytest.raises(InputError, match="neither a file nor the name"):
        piper("ljspeech")
    graph.unlink()
    graph.write_bytes(b"half a download")
    with pytest.raises(InputError, match="not an ONNX graph"):
        piper(str(graph)).output_lengths([piper().prepare(Sentence("Hello.")).input])
    config.write_text(json.dumps(json.loads(config.read_bytes()) | {"phoneme_type": "pinyin"}))
    with pytest.raises(InputError, match="its phonemes are `pinyin`"):
        piper(str(graph))
    config.unlink()
    with pytest.raises(InputError, match=r"Cannot use mine\.onnx\.json"):
        piper(str(graph))


_WITH_THE_PACKAGE = """
import json, sys, piper
from bench import Cache, ModelContext, Sentence
from bench_piper.model import Piper
theirs = piper.PiperVoice.load(sys.argv[1])
ours = Piper(ModelContext({"voice": sys.argv[1]}, Cache.default(), print))
for text in json.load(sys.stdin):
    prepared = ours.prepare(Sentence(text))
    ids = map(theirs.phonemes_to_ids, theirs.phonemize(text))
    assert prepared.method == "piper" and [part["ids"] for part in prepared.parts] == list(ids)
    print(json.dumps(prepared.frozen))
"""


@pytest.mark.slow(reason="installs another's package")
def test_pipers_own_package_is_used_where_installed_and_espeak_agrees_with_it(local, tmp_path):
    install = ["install", "-q", "--no-deps", "--target", tmp_path / "site", "piper-tts==1.8.0"]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    lines = (ROOT / "corpora/medium.jsonl").read_text(encoding="utf-8").splitlines()
    texts, ours = [json.loads(line)["text"] for line in lines], piper()
    done = subprocess.run(
        [sys.executable, "-c", _WITH_THE_PACKAGE, local[0]],
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        input=json.dumps(texts),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    theirs = map(json.loads, done.stdout.splitlines())
    pairs = [(ours.prepare(Sentence(t)).frozen, p) for t, p in zip(texts, theirs, strict=True)]
    # Piper's espeak is of another version, which marks the glide between two vowels.
    differing = [pair for pair in pairs if pair[0] != pair[1].replace("ʲ", "")]
    assert len(differing) <= len(texts) // 20, differing
