from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench import Prepared, Sentence
from bench._plan.pool import Pool, Utterance, spread_by_length
from bench._plan.size import Size
from bench._plan.turns import Request, balanced, primers
from bench._record.scenarios import SWITCHES
from bench._record.settings import Settings
from bench._workloads.standard.draw import draw_plan

EVERYTHING = Settings.of(scenarios=SWITCHES)


def utterances(shapes):
    return [
        Utterance(str(n), Sentence(str(n)), Prepared(n, 1), shape) for n, shape in enumerate(shapes)
    ]


@given(st.lists(st.integers(1, 40), min_size=16, max_size=90), st.integers(1, 4), st.integers(1, 4))
def test_no_sentence_is_dealt_twice_and_twins_share_a_shape(shapes, rounds, sentences):
    plan = draw_plan(utterances(shapes), [], Size(rounds, sentences), EVERYTHING, 100)
    used = []
    for round_ in plan.rounds:
        assert len(round_.novel) == sentences
        used += [*round_.novel, *(twin.sentence for twin in round_.twins), round_.restart_unseen]
        for twin in round_.twins:
            assert twin.of in round_.novel
            assert shapes[int(twin.sentence)] == shapes[int(twin.of)]
    used = list(filter(None, used))
    assert len(used) == len(set(used))
    longest = max(shapes[int(name)] for round_ in plan.rounds for name in round_.novel)
    assert longest in [shapes[int(name)] for name in plan.scored]


def test_novel_sentences_differ_in_shape_from_each_other_and_from_the_warm_up():
    shapes = [5, 5, 9, 5, 6, 7, 9]
    *pool, reserved = utterances(shapes)
    plan = draw_plan(pool, [reserved], Size(1, 3), EVERYTHING, 100)
    assert [shapes[int(name)] for name in plan.rounds[0].novel] == [5, 6, 7]


@given(st.integers(0, 300), st.integers())
def test_the_drawing_order_loses_nothing(count, seed):
    sentences = [Sentence("x" * length) for length in range(count)]
    assert sorted(len(s.text) for s in spread_by_length(sentences, seed)) == list(range(count))


def test_each_round_has_a_like_mix_of_lengths():
    lengths = [len(s.text) for s in spread_by_length([Sentence("x" * n) for n in range(380)], 0)]
    for start in range(0, 120, 6):
        assert {length * 4 // 380 for length in lengths[start : start + 6]} == {0, 1, 2, 3}


def test_only_what_is_needed_is_prepared():
    asked = []

    def prepare(batch):
        asked.extend(batch)
        return utterances([len(sentence.text) for sentence in batch])

    next(iter(Pool([Sentence("x")] * 10_000, prepare)))
    assert len(asked) < 20


@pytest.mark.parametrize("count", [2, 3, 4, 5])
def test_every_variant_takes_every_place_equally_often(count):
    orders = [balanced(range(count), index) for index in range(2 * count)]
    assert set(Counter(pair for order in orders for pair in enumerate(order)).values()) == {2}
    assert orders[1] == orders[0][::-1]


@pytest.mark.parametrize(
    ("scenario", "history", "expected"),
    [
        ("repeat", "rs", ""),
        ("repeat", "r", "s"),
        ("revisit", "rst", ""),
        ("revisit", "rs", "r"),
        ("revisit", "r", "sr"),
    ],
)
def test_primers_put_a_process_in_the_state_that_a_scenario_names(scenario, history, expected):
    assert primers(Request(scenario, "s", after="s"), list(history), spacer="r") == list(expected)
