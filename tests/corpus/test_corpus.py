import pytest

from bench import InputError
from bench._analysis.latency import length_class
from bench._corpus import text
from bench._corpus.corpus import load_corpus
from bench._registry import Registry
from bench_kokoro.config import MAX_PHONEMES, VOCABULARY

REGISTRY = Registry.discover()


def texts(name):
    return [sentence.text for sentence in load_corpus(str(name), REGISTRY).sentences]


def test_the_built_in_sets_are_large_distinct_and_frozen():
    default = load_corpus("default", REGISTRY)
    assert len(default.sentences) >= 300
    assert default.duplicates == 0
    for sentence in (*default.sentences, *load_corpus("reserved", REGISTRY).sentences):
        phonemes = sentence.frozen["kokoro"]
        assert set(phonemes) <= VOCABULARY.keys()
        assert len(sentence.text) * 0.6 < len(phonemes) <= MAX_PHONEMES
    for name in ("short", "medium", "long"):
        assert {length_class(len(sentence)) for sentence in texts(name)} == {name}


def test_duplicates_count_once(tmp_path):
    (tmp_path / "mine.txt").write_text("One.\nTwo.\n One. \n")
    corpus = load_corpus(str(tmp_path / "mine.txt"), REGISTRY)
    assert (len(corpus.sentences), corpus.duplicates) == (2, 1)


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "huge.txt").open("wb") as file:
        file.truncate(text.MAX_BYTES + 1)
    with pytest.raises(InputError, match="over 64 MiB"):
        texts(tmp_path / "huge.txt")


def test_corpus_show(bench):
    assert [s["text"] for s in bench.json("corpus show short")["sentences"]] == texts("short")
    (bench.folder / "mine.txt").write_text("\x1b[31mRed\x1b[0m \x1b[2Jalert.")
    assert bench("corpus show mine.txt").stdout.endswith(" Red \\x1b[2Jalert.\n")
