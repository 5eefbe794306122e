import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench import Output
from bench._api.playback import first_audible, play


@given(st.integers(0, 60_000), st.sampled_from([0, 0.2]))
def test_the_onset_is_found_to_a_millisecond_whatever_the_offset(silence, offset):
    sound = 0.3 * np.sin(np.arange(2400) / 5)
    values = np.concatenate([np.zeros(silence), sound]) + offset
    assert first_audible(Output(values, 24_000)) == pytest.approx(silence, abs=24)


def test_hiss_and_nothing_are_not_audible():
    hiss = np.random.default_rng(0).normal(0, 0.002, 48_000)
    assert first_audible(Output(hiss, 24_000)) is first_audible(Output(hiss[:0], 24_000)) is None


def test_a_gap_that_is_covered_by_audio_is_no_stall():
    assert play([(100, 3000), (2500, 1000)], 1000, 300) == (400, 0, 4100)


def test_a_stall_within_leading_silence_delays_the_sound_and_counts_once():
    chunks = [(5, 0), (100, 200), (1000, 200), (1100, 200), (1300, 200)]
    assert play(chunks, 1000, 300) == (1100, 700, 1600)
