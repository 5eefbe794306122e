"""What is found in an output with nothing to compare it with."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from bench import Output
from bench._analysis.faults import Heard, Voice, is_speech
from bench._fidelity.clip import readings
from bench._record.header import SentenceInfo
from bench._registry import Registry
from bench._runner.measure.outlines import Outlines, outline_of
from espeaking import RATE, damaged, say

ODD = [
    "See https://example.org/a/b?id=12345&x=y for more.",
    "It costs $1,234,567.89.",
    "NASA, the FBI and the BBC agree.",
    "Thank you very much. Thank you very much. Thank you very much.",
    "Dr. Lee has 2 cats.",
    "Doctor Lee has two cats.",
    "Eight.",
    "Ate.",
    "Shhh, the baby sleeps.",
]


@pytest.fixture(scope="module")
def spoken(program):
    program("espeak-ng")
    corpora = Registry.discover().corpora
    texts = [s.text for name in ("short", "replies") for s in corpora[name].sentences()[:20]]
    return {text: say(text) for text in (*texts, *ODD)}


def heard(by_text):
    outlines = Outlines()
    return [
        Heard("novel", t, len(s) / RATE, outlines.of("a", t, t, outline_of(Output(s, RATE))))
        for t, s in by_text.items()
    ]


def faults(by_text):
    known = {"characters": 0, "input_length": 0, "input_hash": ""}
    sentences = {text: SentenceInfo(**known, spoken=readings(text)) for text in by_text}
    voice = Voice(outputs := heard(by_text), sentences)
    return {each.sentence: found for each in outputs if (found := voice.fault(each))}


@pytest.mark.parametrize("threshold", [0, 10 ** (-45 / 20)], ids=["untrimmed", "trimmed"])
def test_healthy_speech_raises_no_alarm_however_odd_its_text(spoken, threshold):
    ends = {text: np.flatnonzero(abs(s) >= threshold)[-1] + 1 for text, s in spoken.items()}
    assert faults({text: s[: ends[text]] for text, s in spoken.items()}) == {}


@pytest.mark.parametrize("pace", [95, 330])
def test_a_slow_or_a_quick_voice_is_healthy(spoken, pace):
    assert faults({text: say(text, pace) for text in list(spoken)[:12]}) == {}


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        ("cut", "cut-off"),
        ("hiss", "runaway"),
        ("silence", "runaway"),
        ("replay", "runaway"),
        ("noise", "noise"),
    ],
)
def test_a_fault_is_found_in_its_output_alone(spoken, fault, kind):
    text = max(list(spoken)[:20], key=len)
    found = faults(spoken | {text: damaged(spoken[text], fault)})
    assert {name: each.kind for name, each in found.items()} == {text: kind}


def test_a_swap_and_a_stump_are_found(spoken):
    first, second, third, *_ = sorted(list(spoken)[:20], key=len, reverse=True)
    found = faults(spoken | {second: spoken[first], third: say("Oh.")})
    assert sorted(each.kind for each in found.values()) == ["duplicate", "too-short"]


def test_a_limit_on_length_is_named(spoken):
    found = faults({text: damaged(s, "cap") for text, s in list(spoken.items())[:20]})
    capped = [text for text in list(spoken)[:20] if len(spoken[text]) >= 2 * RATE]
    assert {text: each.words for text, each in found.items()} == dict.fromkeys(
        capped, "cut off at 2.00 s, its longest length"
    )


def test_a_tone_is_no_speech():
    assert not is_speech(heard({"A tone.": np.sin(np.arange(RATE) / 10, dtype=np.float32)}))


@given(arrays(np.float32, st.integers(0, 9000)), st.sampled_from([1.0, 999.0, 8000.0, 1e8]))
def test_any_samples_give_an_outline_that_a_record_can_hold_or_none(samples, rate):
    numbers = outline_of(Output(samples, rate))
    outline = Outlines().of("a", "s", "Text.", numbers)
    assert numbers is None or 0 <= outline.speech_s <= len(samples) / rate + 0.01
