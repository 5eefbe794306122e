"""Other people's pipelines: they trim silence, and they vary from call to call."""

from collections import Counter

import pytest

from babbling import Speaker
from bench import Output
from bench._fidelity import speech, variation
from bench._fidelity.variation import Variation, wants_another
from command import ROOT

TEXT = "Your parcel is on its way."


def say(count=1, text=TEXT, **how):
    speaker = Speaker(**how)
    return [Output(*speaker(text)) for _ in range(count)]


@pytest.fixture(scope="module")
def noisy():
    first, *further = say(8)
    return first, Variation.of(first, further)


def test_trimmed_silence_is_named_and_harmless():
    (whole,), (trimmed,) = say(noise=0), say(noise=0, trim=True)
    found = speech.score(trimmed, whole, None)
    assert (found.grade, found.deviations) == ("close", ("length -0.60 s (silence trimmed)",))


def test_speech_that_was_cut_is_not_called_silence():
    found = speech.score(*say(noise=0, fault="cut"), *say(noise=0), None)
    assert found.grade == "broken"
    assert "silence" not in str(found.deviations)


def test_a_varying_pipeline_matches_itself_though_no_fixed_margin_allows_it(noisy):
    draws = say(20, seed=1)
    assert {speech.score(draw, noisy[0], None).grade for draw in draws[:3]} == {"differs"}
    assert Counter(variation.score(draw, *noisy, None).grade for draw in draws) == {"matches": 20}


@pytest.mark.parametrize(
    ("how", "grades"),
    [
        ({"fault": "cut"}, {"broken"}),
        ({"fault": "lost word"}, {"broken"}),
        ({"text": "Mind the gap, everybody."}, {"broken", "differs"}),
        ({"fault": "slow"}, {"broken", "differs"}),
        ({"noise": 5}, {"broken", "differs"}),
    ],
    ids=["cut", "lost word", "other text", "slow", "noise"],
)
def test_damage_to_it_is_caught_however_the_damaged_one_varies(noisy, how, grades):
    first, *further = say(4, seed=1, **how)
    assert variation.score(first, *noisy, Variation.of(first, further)).grade in grades


def test_against_a_steady_reference_its_own_variation_is_a_named_deviation(noisy):
    found = variation.score(noisy[0], *say(noise=0), None, noisy[1])
    assert (found.grade, found.deviations[0]) == ("close", "varies from call to call")


def test_neither_a_second_code_path_nor_a_fault_counts_as_variation():
    (first,) = say(noise=0)
    assert Variation.of(first, say() * 7) is None
    assert Variation.of(first, say(7, fault="cut")) is None


def test_a_steady_pipeline_is_asked_less_often():
    def asked(outputs, *fewest):
        return next(n for n in range(1, 9) if not wants_another(outputs[:n], *fewest))

    assert [asked(say(8, noise=0)), asked(say(8, noise=0), 0), asked(say(8))] == [3, 1, 8]


def items(**options):
    call = f"call={ROOT}/tests/babbling.py:Speaker"
    return ",".join(f"{label}=function[{call},{each}]" for label, each in options.items())


def grades(report):
    return [row["fidelity"]["grade"] for row in report["backends"].values()]


NOVEL = "--corpus short --processes 1 --sentences 3 --scenarios novel"


def test_the_same_noisy_code_matches_under_novel_alone_and_damage_does_not(bench):
    listed = items(old="seed=1", same="seed=2", damaged="seed=3,fault=lost word")
    report = bench.run(f"--backends '{listed}' {NOVEL}", status=1)
    assert grades(report) == ["matches", "matches", "broken"]
    same = report["backends"]["same"]
    assert (same["fidelity"]["baseline"]["grade"], same["novel"]["n"]) == ("matches", 3)
    assert any("varies from call to call" in note for note in report["warnings"])


def test_it_matches_on_every_other_path_too(bench):
    flags = "--corpus short --processes 1 --sentences 2"
    report = bench.run(f"--backends '{items(old='seed=1', same='seed=2')}' {flags}")
    assert grades(report) == ["matches", "matches"]
    assert {"revisit", "restart-unseen"} < {*report["backends"]["same"]["fidelity"]["scenarios"]}


def test_a_noisy_reference_is_rendered_often_enough_to_show_its_variation(bench):
    flags = f"--reference '{items(old='seed=1')}' {NOVEL}"
    assert grades(bench.run(f"--backends '{items(same='seed=2')}' {flags}")) == ["matches"]


def test_trimming_is_no_cut_in_a_run_and_leaves_rtf_in_step_with_time(bench):
    listed = items(whole="noise=0", trimmed="noise=0,trim=true")
    report = bench.run(f"--backends '{listed}' {NOVEL}")
    assert grades(report) == ["matches", "close"]
    whole, trimmed = (row["novel"] for row in report["backends"].values())
    assert trimmed["rtf"] / whole["rtf"] == pytest.approx(trimmed["mean_ms"] / whole["mean_ms"])
