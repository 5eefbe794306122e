"""Text to phonemes, with whichever phonemiser is installed. No weights are needed for that."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench import Cache, ModelContext, Sentence, Unspeakable
from bench_kokoro import weights
from bench_kokoro.config import MAX_PHONEMES, VOCABULARY
from bench_kokoro.model import Kokoro
from bench_kokoro.parts import split_phonemes
from bench_kokoro.text import speakable


@pytest.fixture(scope="module")
def model():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(weights, "locate", lambda context: None)
        return Kokoro(ModelContext({"voice": None}, Cache.default(), print))


def phonemes(model, text):
    return " ".join(part["phonemes"] for part in model.prepare(Sentence(text)).parts)


def test_the_phonemiser_is_named_and_its_result_can_be_frozen(model):
    import spacy.util

    prepared = model.prepare(Sentence("Hello world."))
    assert "wˈɜɹld" in prepared.input["phonemes"]
    assert prepared.method == ("misaki" if spacy.util.is_package("en_core_web_sm") else "espeak")
    thawed = model.prepare(Sentence("Anything.", {"kokoro": prepared.frozen}))
    assert (thawed.parts, thawed.method) == (prepared.parts, "frozen")


@pytest.mark.parametrize(
    ("text", "spoken_as", "change"),
    [
        ("Take ①② now", "Take 1 2 now", None),
        ("Take ❸ now", "Take 3 now", None),
        ("It’s Ｊｏ’s ﬁle", "It's Jo's file", None),
        ("Wait。Go、now！", "Wait. Go, now!", None),
        ("See https://a.org/b?c=1.", "See a dot org slash b c equals 1.", "address"),
        ("Well 🙂👍🏽 done → 你好", "Well done", "dropped"),
        ("Red\x1b\u202e alert", "Red alert", "dropped"),
        ("Pay 3,000.25 now", "Pay 3000 point 2 5 now", None),
    ],
)
def test_odd_text_has_its_stated_outcome(model, text, spoken_as, change):
    def sounds(text):
        return phonemes(model, text).translate(str.maketrans("", "", "ˈˌ"))

    assert sounds(text) == sounds(spoken_as)
    changes = model.prepare(Sentence(text)).changes
    assert [change in found for found in changes] == [True] * bool(change)


@pytest.mark.parametrize("text", ["", "   ", "...", "?!—", "🙂🙂", "你好。", "“”"])
def test_text_with_nothing_to_say_is_named(model, text):
    with pytest.raises(Unspeakable, match="nothing to pronounce"):
        model.prepare(Sentence(text))


def test_a_fraction_joins_its_whole_number():
    assert (
        speakable("Add 1½ cups, 2 ¾ more and ½ again")[0] == "Add 1.5 cups, 2.75 more and 0.5 again"
    )


def test_a_number_of_400_digits_is_read_to_its_end(model):
    assert phonemes(model, "7" * 399 + "5").count("sˈɛv") == 399
    assert phonemes(model, "7" * 399 + "5").endswith("fˈIv")


def test_an_endless_word_is_read_to_its_end(model):
    assert phonemes(model, "ma" * 400).count("m") == 400


def test_long_text_is_split_between_sentences(model):
    prepared = model.prepare(Sentence("The night train was late again, so we waited. " * 30))
    parts = [part["phonemes"] for part in prepared.parts]
    assert len(parts) == 3
    assert all(part.endswith(".") and len(part) <= MAX_PHONEMES for part in parts)
    assert " ".join(parts) == prepared.frozen
    assert all(part.keys() == {"phonemes", "style"} for part in prepared.parts)


def test_frozen_phonemes_that_kokoro_lacks_are_dropped_aloud(model):
    prepared = model.prepare(Sentence("Hi", {"kokoro": "hˈ☃I"}))
    assert prepared.input["phonemes"] == "hˈI"
    assert "dropped" in prepared.changes[0]


@given(st.lists(st.sampled_from(["ab " * 30, "cd, ", "ef. ", "g" * 300, "h.” "]), max_size=30))
def test_splitting_loses_nothing_and_every_part_fits(pieces):
    whole = "".join(pieces)
    parts = split_phonemes(whole)
    assert all(0 < len(part) <= MAX_PHONEMES for part in parts)
    assert "".join(parts).replace(" ", "") == whole.replace(" ", "")


@given(st.text(max_size=30))
def test_any_text_is_spoken_or_named(model, text):
    assert speakable(text)[0].isprintable()
    try:
        assert set(phonemes(model, text)) <= VOCABULARY.keys()
    except Unspeakable as error:
        assert "nothing to pronounce" in error.cause
