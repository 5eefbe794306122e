"""The scorer on audio that is not speech: melodies, degenerate arrays and arbitrary signals."""

import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from bench import Output
from bench._fidelity.comparison import align
from bench._fidelity.speech import score

RATE = 16_000
seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)
tunes = st.lists(st.integers(0, 24), min_size=4, max_size=8)


def melody(semitones, gain=1.0):
    time = np.arange(RATE // 16) / RATE
    notes = [np.sin(2 * np.pi * 220 * 2 ** (step / 12) * time) for step in semitones]
    return Output((0.3 * gain * np.concatenate(notes)).astype(np.float32), RATE)


TUNE = melody([0, 4, 7, 12])


@seeded
@given(tunes)
def test_a_melody_matches_itself(tune):
    fidelity = score(melody(tune), melody(tune), melody(tune))
    assert (fidelity.grade, fidelity.deviations) == ("matches", ())
    expected = {"correlation": 1, "spectral_correlation": 1, "gain_db": 0, "length_ratio": 1}
    assert {name: fidelity.measures[name] for name in expected} == pytest.approx(expected)


@seeded
@given(tunes, st.sampled_from([0.25, 0.9, 1.5, 3.0]))
def test_gain_is_measured_exactly(tune, gain):
    fidelity = score(melody(tune, gain), melody(tune), melody(tune))
    assert fidelity.grade == "close"
    assert fidelity.deviations == (f"gain {20 * math.log10(gain):+.1f} dB",)


@seeded
@given(tunes, st.integers(2, 12))
def test_another_melody_does_not_match(tune, interval):
    another = melody([step + interval for step in tune])
    assert score(another, melody(tune), melody(tune)).grade in ("differs", "broken")


@pytest.mark.parametrize(
    ("values", "rate", "reason"),
    [
        (np.zeros(0), RATE, "empty"),
        (np.ones(1), RATE, "silent"),
        (np.full(RATE, 0.5), RATE, "silent"),
        (TUNE.values * 1e-5, RATE, "silent"),
        (np.array([0.1, np.inf]), RATE, "not finite"),
        (np.stack([TUNE.values] * 2), RATE, "not a single channel"),
        (TUNE.values, 0, "sampled at 0 Hz"),
    ],
)
def test_unusable_audio_is_named_in_each_role(values, rate, reason):
    unusable = Output(values, rate)
    as_output, as_reference = score(unusable, TUNE, None), score(TUNE, unusable, None)
    assert (as_output.grade, as_output.deviations) == ("broken", (reason,))
    assert as_reference.grade == "broken"
    assert as_reference.deviations == (f"the reference is {reason}",)
    assert as_output.measures == dict.fromkeys(score(TUNE, TUNE, None).measures)
    assert score(TUNE, TUNE, unusable).grade == "matches"


@pytest.mark.parametrize("samples", [10, 400])
def test_a_scrap_of_the_audio_is_broken(samples):
    assert score(Output(TUNE.values[:samples], RATE), TUNE, None).grade == "broken"


@seeded
@given(tunes, st.integers(0, 6000), st.integers(2000, 6000))
def test_silence_at_the_ends_is_only_a_matter_of_length(tune, before, after):
    padded = Output(np.pad(melody(tune).values, (before, after)), RATE)
    seconds = (before + after) / RATE
    assert score(padded, melody(tune), None).deviations == (f"length {seconds:+.2f} s",)
    (trimmed,) = score(melody(tune), padded, None).deviations
    assert trimmed == f"length {-seconds:+.2f} s (silence trimmed)"


def test_pcm_is_read_at_full_scale():
    pcm = (TUNE.values * 32768).astype(np.int16)
    assert score(Output(pcm, RATE), TUNE, None).grade == "matches"


def test_pcm_values_in_a_float_array_are_broken():
    fidelity = score(Output(TUNE.values * 32768, RATE), TUNE, None)
    assert (fidelity.grade, fidelity.deviations) == ("broken", ("gain +90.3 dB",))


signals = st.builds(
    Output,
    arrays(np.float64, st.integers(0, 3000), elements=st.floats(-1, 1) | st.floats()),
    st.sampled_from([8000, 22_050, 24_000, 96_000]),
)


@seeded
@given(signals, signals, st.none() | signals)
def test_any_audio_gets_a_reasoned_grade_and_plain_measures(output, reference, noise):
    with np.errstate(divide="raise", over="raise", invalid="raise"):
        fidelity = score(output, reference, noise)
    assert bool(fidelity.deviations) == (fidelity.grade != "matches")
    for value in fidelity.measures.values():
        assert value is None or (type(value) is float and math.isfinite(value))


@seeded
@given(st.integers(1, 1500), st.integers(1, 1500))
def test_an_alignment_visits_every_frame_in_order(rows, columns):
    vectors = np.random.default_rng(0).normal(size=(rows + columns, 3))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    path = align(vectors[:rows], vectors[rows:])
    steps = np.diff([path.reference, path.output], prepend=-1)
    assert set(map(tuple, steps.T)) <= {(1, 1), (1, 0), (0, 1)}
    assert (path.reference[-1], path.output[-1]) == (rows - 1, columns - 1)


def test_memory_grows_no_faster_than_length():
    def peak_bytes(seconds):
        audio = melody(np.random.default_rng(0).integers(0, 24, 16 * seconds))
        tracemalloc.start()
        try:
            score(audio, audio, None)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak_bytes(80) < 4.4 * peak_bytes(20)
