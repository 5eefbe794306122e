"""Kokoro's languages, and its voices as people have them."""

import json
import re
import sys
from importlib import metadata

import numpy as np
import pytest

from bench import InputError, Unavailable
from bench._corpus.corpus import load_corpus
from bench._registry import Registry
from bench_kokoro import voices
from bench_kokoro.config import VOCABULARY
from bench_kokoro.languages import spoken, voice_language
from bench_kokoro.phonemes import Phonemizer
from bench_kokoro.wheels import make_importable
from command import ROOT


@pytest.mark.parametrize(
    ("voice", "language"),
    [
        (None, "en-us"),
        ("bf_emma", "en-gb"),
        ("my/ef_dir/mine.pt", "en-us"),
        ("voices/ef_dora.pt", "es"),
        ("voices.bin:zf_xiaoni(2)+af_sky", "zh"),
    ],
)
def test_the_language_follows_the_voice(voice, language):
    assert voice_language({"voice": voice}, None) == language


@pytest.mark.parametrize("code", ["es", "fr", "hi", "it", "pt"])
def test_each_built_in_corpus_becomes_phonemes_that_kokoro_knows(code):
    phonemize = Phonemizer(spoken(code))
    phonemes = "".join(phonemize(s.text) for s in load_corpus(code, Registry.discover()).sentences)
    assert len(phonemes) > 700
    assert sum(symbol not in VOCABULARY for symbol in phonemes) < 0.02 * len(phonemes)


@pytest.mark.parametrize("extra", ["ja", "zh"])
def test_an_extra_and_its_advice_name_misakis_packages_and_not_misaki(monkeypatch, extra):
    (line,) = re.findall(rf"(?m)^{extra} = (.+)", (ROOT / "pyproject.toml").read_text("utf-8"))
    packages = json.loads(line)
    make_importable("misaki")
    theirs = [r for r in metadata.requires("misaki") if ";" not in r or f"'{extra}'" in r]
    assert set(packages) <= {requirement.partition(";")[0] for requirement in theirs}
    monkeypatch.setitem(sys.modules, f"misaki.{extra}", None)
    with pytest.raises(Unavailable, match=f"`pip install {' '.join(packages)}`"):
        Phonemizer(extra)


def test_each_language_is_frozen_under_a_key_of_its_own(bench):
    line = {"text": "El gato duerme.", "frozen": {"kokoro": "ˈɛl"}}
    (bench.folder / "old.jsonl").write_text(json.dumps(line))
    frozen = json.loads(bench("corpus freeze old.jsonl --language es --weights random").stdout)
    assert frozen["frozen"] == {"kokoro": "ˈɛl", "kokoro/es": "el ɣˈato dwˈeɾme."}


@pytest.fixture
def pack(tmp_path):
    levels = {"af_one": 1, "af_two": 2, "am_four": 4}
    with (tmp_path / "voices-v1.0.bin").open("wb") as file:
        np.savez(file, **{k: np.full((510, 1, 256), v, np.float32) for k, v in levels.items()})
    return tmp_path / "voices-v1.0.bin"


@pytest.mark.parametrize(
    ("chosen", "level"),
    [
        ("af_two", 2),
        ("af_one+af_two", 1.5),
        ("af_one(3)+am_four(1)", 1.75),
        ("am_four-af_one", 1.5),
    ],
)
def test_voices_come_from_a_pack_and_blend(pack, chosen, level):
    assert voices.load(f"{pack}:{chosen}", print).style(7) == [level] * 256


def test_files_blend_too(tmp_path):
    for level in (1, 3):
        np.full((510, 256), level, "<f4").tofile(tmp_path / f"my-{level}.bin")
    assert voices.load(f"{tmp_path}/my-1.bin+{tmp_path}/my-3.bin", print).style(7) == [2] * 256


@pytest.mark.parametrize("chosen", ["", ":af_three", ":af_one+"])
def test_a_pack_lists_its_voices(pack, chosen):
    with pytest.raises(InputError, match="one of af_one, af_two, am_four"):
        voices.load(f"{pack}{chosen}", print)
