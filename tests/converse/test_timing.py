"""The schedule of a feed, and who is blamed for each wait."""

import itertools
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench import Output
from bench._analysis.heard import heard_ms
from bench._record.chunks import pack
from bench._record.events import Feeding, Sample
from bench._registry import Registry
from bench._worker.conversing import Converser
from bench._worker.errors import Reporter
from bench._worker.measuring import Measurer
from bench._workloads.converse.feed import script_for, sentences_of
from bench._workloads.converse.figures import timeline

REPLIES = [
    s.text for s in Registry.discover().corpora["conversation"].sentences() if ". " in s.text
]


@given(st.sampled_from(REPLIES) | st.text(min_size=1).filter(str.strip), st.integers(0, 99))
def test_the_pieces_are_the_text_in_order(text, seed):
    script = script_for(text, 25, seed)
    due, pieces = zip(*script.pieces, strict=True)
    assert "".join(pieces) == text.rstrip()
    assert (due[0], list(due)) == (0, sorted(due))
    assert script.sentences
    assert all(
        done <= ms for done, (ms, _) in zip(script.finished_ms, script.sentences, strict=True)
    )


def test_the_feed_keeps_its_pace_and_pauses_now_and_then_after_a_sentence():
    paused = 0
    for text in REPLIES:
        script = script_for(text, 25, 0)
        due = [ms for ms, _ in script.pieces]
        pauses = {b: b - a for a, b in itertools.pairwise(due) if b - a > 1000}
        assert pauses.keys() <= {*script.finished_ms}
        assert due[-1] - sum(pauses.values()) == pytest.approx(40 * len(text.split()), rel=0.15)
        assert [sentence for _, sentence in script.sentences] == list(sentences_of(text))
        paused += bool(pauses)
    assert 0.15 < paused / len(REPLIES) < 0.6


def test_an_engine_may_speak_each_sentence_into_the_same_buffer():
    buffer, measurer = np.zeros(2, np.float32), Measurer(Reporter())

    def synthesize(text):
        buffer[:] = len(text)
        return Output(buffer, 8000)

    measurer.engine = Mock(takes_pieces=bool, stage=str, synthesize=synthesize, counts=dict)
    fed = Converser(measurer).feed([], [(0, "a"), (0, "bb")])
    assert np.frombuffer(fed.payload, np.float32).tolist() == [1, 1, 2, 2]


def waits(chunks, ready_ms, pieces_ms, ends=()):
    """A sample lasts a millisecond."""
    total = sum(length for _, length in chunks)
    common = {"process": 0, "sentence": "s"}
    sample = Sample(
        **common, scenario="fed", ms=9, output_length=total, output_rate=1000, chunks=pack(chunks)
    )
    pieces, sentences = (pack((ms, 10) for ms in each) for each in (pieces_ms, ready_ms))
    line = timeline(sample, Feeding(**common, pieces=pieces, sentences=sentences, ends=ends))
    return [[b - a for a, b in spans] for spans in (line.awaiting_text, line.awaiting_engine)]


def test_a_wait_is_the_feeds_until_its_sentence_is_ready():
    pieces = [0, 300, 500, 3000]
    slow_engine = waits([(400, 500), (1200, 500), (3100, 500)], pieces[1:], pieces)
    assert slow_engine == [[300, 0, 1300], [100, 300, 100]]
    in_halves = [(400, 250), (400, 250), (1200, 250), (1600, 250), (3100, 500)]
    assert waits(in_halves, pieces[1:], pieces) == [[300, 0, 0, 1150], [100, 300, 150, 100]]


def test_an_engine_that_speaks_before_the_full_stop_waited_only_for_what_it_had():
    assert waits([(150, 900), (160, 900)], [800], [0, 100, 800]) == [[100], [50]]


@given(st.lists(st.tuples(st.integers(1, 900), st.integers(1, 900)), min_size=1, max_size=9))
def test_the_two_kinds_of_wait_add_up_to_the_players(steps):
    chunks = [
        (sum(gap for gap, _ in steps[: n + 1]), length) for n, (_, length) in enumerate(steps)
    ]
    for_text, for_engine = waits(chunks, [200, 1500], [0, 200, 1500])
    end = 0
    for ms, length in chunks:
        end = max(end, ms) + length
    assert min(*for_text, *for_engine) >= 0
    assert sum(for_text) + sum(for_engine) == pytest.approx(end - sum(n for _, n in chunks))


def test_a_reply_that_is_never_later_does_not_wait_longer():
    def waited(*chunks):
        common = {"process": 0, "scenario": "fed", "sentence": "s", "ms": 9, "audible": 0}
        sample = Sample(**common, output_length=1000, output_rate=1000, chunks=pack(chunks))
        return heard_ms(sample, "fed-waits")

    assert (waited((100, 500), (2500, 500)), waited((2100, 500), (2500, 500))) == (2000, 2100)
