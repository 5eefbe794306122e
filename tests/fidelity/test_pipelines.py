"""Other people's pipelines: they trim silence, and they vary from call to call."""

from types import SimpleNamespace

import pytest

from babbling import Speaker
from bench import Output
from bench._analysis.voices import is_really_broken
from bench._api.output import VARIATION_DB, Fidelity
from bench._fidelity import speech
from command import ROOT

TEXT = "Your parcel is on its way."


def say(count=1, text=TEXT, **how):
    speaker = Speaker(**how)
    return [Output(*speaker(text)) for _ in range(count)]


def test_trimmed_silence_is_named_and_harmless():
    (whole,), (trimmed,) = say(noise=0), say(noise=0, trim=True)
    found = speech.score(trimmed, whole, None)
    assert (found.grade, found.deviations) == ("close", ("length -0.60 s (silence trimmed)",))


@pytest.mark.parametrize(
    ("characters", "distance_db", "broken", "of", "is_real"),
    [
        (300, 5, 2, 3, False),
        (3000, 5, 6, 6, False),
        (300, 5, 6, 6, True),
        (30, 5, 3, 3, True),
        (3000, 9, 2, 3, True),
        (30, 9, 1, 1, False),
    ],
)
def test_long_draws_that_align_badly_at_one_place_are_no_fault(
    characters, distance_db, broken, of, is_real
):
    grades = ["broken"] * broken + ["matches"] * (of - broken)
    measures = {"spectral_distance_db": distance_db}
    found = [(str(n), Fidelity(grade, measures)) for n, grade in enumerate(grades)]
    sentences = dict.fromkeys(dict(found), SimpleNamespace(characters=characters))
    assert is_really_broken(found, sentences) is is_real


def test_speech_that_was_cut_is_not_called_silence():
    found = speech.score(*say(noise=0, fault="cut"), *say(noise=0), None)
    assert found.grade == "broken"
    assert "silence" not in str(found.deviations)


def test_another_draw_is_marked_and_a_fault_is_not():
    first, *draws = say(6)
    assert all(VARIATION_DB in speech.score_again(draw, first).measures for draw in draws)
    for fault in ("cut", "lost word"):
        found = speech.score_again(*say(seed=1, fault=fault), first)
        assert (found.grade, VARIATION_DB in found.measures) == ("broken", False)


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


def test_other_damage_is_caught_however_the_damaged_one_varies(bench):
    damage = {"cut": "fault=cut", "slow": "fault=slow", "noise": "noise=5"}
    listed = items(old="seed=1", same="seed=2", **damage, steady="noise=0")
    bench(f"run --backends '{listed}' {NOVEL} --out run.jsonl", status=1)
    old, same, cut, slow, noise, steady = grades(bench.json("report run.jsonl"))
    assert (old, same, cut, steady) == ("matches", "matches", "broken", "close")
    assert {slow, noise} <= {"differs", "broken"}
    again = [each for each in bench.lines("sample") if each["scenario"] == "again"]
    assert len(again) <= 6 * 3


def test_it_matches_on_every_other_path_too(bench):
    flags = "--corpus short --processes 1 --sentences 2"
    report = bench.run(f"--backends '{items(old='seed=1', same='seed=2')}' {flags}")
    assert grades(report) == ["matches", "matches"]
    assert {"revisit", "restart-unseen"} < {*report["backends"]["same"]["fidelity"]["scenarios"]}


def test_a_noisy_reference_shows_its_variation(bench):
    flags = f"--reference '{items(old='seed=1')}' {NOVEL}"
    assert grades(bench.run(f"--backends '{items(same='seed=2')}' {flags}")) == ["matches"]


def test_trimming_is_no_cut_in_a_run_and_leaves_rtf_in_step_with_time(bench):
    listed = items(whole="noise=0", trimmed="noise=0,trim=true")
    report = bench.run(f"--backends '{listed}' {NOVEL}")
    assert grades(report) == ["matches", "close"]
    whole, trimmed = (row["novel"] for row in report["backends"].values())
    assert trimmed["rtf"] / whole["rtf"] == pytest.approx(trimmed["mean_ms"] / whole["mean_ms"])
