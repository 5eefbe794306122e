"""The sentences that extend a built-in corpus."""

import re
import statistics
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench import Sentence
from bench._analysis.latency import length_class
from bench._corpus.corpus import load_corpus
from bench._record.settings import Settings
from bench._registry import Registry
from bench._workloads.standard.plan import Planner

REGISTRY = Registry.discover()
CORPORA = {name: load_corpus(name, REGISTRY) for name in ("default", "short", "medium", "long")}


def lengths(sentences):
    return [len(sentence.text) for sentence in sentences]


@settings(max_examples=20, deadline=None)
@given(st.sampled_from(list(CORPORA)), st.integers(0, 10**6))
def test_they_are_seeded_well_formed_and_as_long_as_the_written(name, seed):
    corpus = CORPORA[name]
    written = len(corpus.sentences)
    added = corpus.extended(written + 500, seed).sentences[written:]
    assert len({sentence.text for sentence in (*corpus.sentences, *added)}) == written + 500
    assert corpus.extended(written + 50, seed).sentences == (*corpus.sentences, *added[:50])
    other = corpus.extended(written + 500, seed + 1).generated
    assert sum(sentence.text in other for sentence in added) < 25
    for text in (sentence.text for sentence in added):
        assert re.fullmatch(r"[A-Z][A-Za-z']*(,? [A-Za-z']+)+[.?!]", text)
        assert not re.search(r"\b[Aa] [aeiou]|\b[Aa]n (?!hour)[^aeiou]", text)
        assert name in ("default", length_class(len(text)))
    assert {sentence.text[-1] for sentence in added} == set(".?!")
    wanted = statistics.quantiles(lengths(corpus.sentences))
    for part in (added[:150], added[-150:]):
        assert statistics.quantiles(lengths(part)) == pytest.approx(wanted, rel=0.1, abs=5)


def test_even_the_short_ones_last_for_the_longest_soak():
    corpus = CORPORA["short"]
    last = lengths(corpus.extended(101_000, 0).sentences[-2000:])
    assert max(last) <= 60
    assert statistics.fmean(last) == pytest.approx(
        statistics.fmean(lengths(corpus.sentences)), 0.03
    )


def test_a_corpus_that_is_large_enough_or_has_no_generator_stays():
    spanish = load_corpus("es", REGISTRY)
    assert spanish.extended(1000, 0) is spanish
    assert CORPORA["short"].extended(170, 0) is CORPORA["short"]


def test_a_generator_may_repeat_itself_and_end():
    corpus = CORPORA["long"]
    made = [corpus.sentences[0], Sentence("New."), Sentence("New.")]
    assert replace(corpus, generate=lambda seed: made).extended(99, 0).sentences[60:] == (made[1],)


def test_the_written_are_drawn_first():
    corpus, planner = CORPORA["short"], Planner(Settings(), REGISTRY.model("tone"))
    extended = corpus.extended(300, 0)
    assert planner.order(extended) == [*planner.order(corpus), *extended.sentences[170:]]
