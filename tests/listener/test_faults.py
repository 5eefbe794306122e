"""Faults that a listener hears, in backends that bring their own model."""

import pytest

from in_process import printed

ONCE = "--processes 1 --sentences 6 --seed 0"


@pytest.fixture(scope="module")
def grades(listen):
    faults = {"click": "whole,fault=click", "one": "whole,fault=hiss,only=pen"}
    report = listen("faults", ONCE, 1, good="whole", same="whole", **faults)
    return {label: row["fidelity"] for label, row in report["backends"].items()}


def test_a_click_is_found_and_placed(grades):
    assert (grades["same"]["grade"], grades["click"]["grade"]) == ("matches", "differs")
    assert grades["click"]["deviations"][0] == "a click at the end, at 1.74 s"


def test_a_fault_in_one_sentence_of_six_is_caught(grades):
    assert (grades["one"]["grade"], grades["one"]["sentences"]) == ("broken", 6)


def test_a_lone_backend_is_checked_on_its_own_and_its_noise_is_broken(listen):
    lone = listen("lone", ONCE, a="whole")["backends"]["a"]["fidelity"]
    assert (lone["grade"], lone["is_alone"], lone["checked"]) == ("matches", True, 9)
    noise = listen("noise", ONCE, 1, a="whole,fault=floats")["backends"]["a"]["fidelity"]
    assert (noise["grade"], noise["deviations"]) == ("broken", ["not speech"])


@pytest.mark.parametrize(("fault", "said"), [("half", "cut short to 50%"), ("other", "sound off")])
def test_compare_holds_the_audio_of_two_runs_against_each_other(listen, grades, fault, said):
    listen(fault, ONCE, int(fault == "half"), good=f"whole,fault={fault}")
    old, new = (listen.bench.folder / f"{name}.jsonl" for name in ("faults", fault))
    assert said in printed("compare", old, new)
    assert said not in printed("compare", old, old)
    if fault == "half":
        listen.bench("compare faults.jsonl half.jsonl --fail-memory 1000", status=1)
