"""Real runs of real speech: who is at fault, and what is said of two healthy voices."""

import numpy as np
import pytest

from bench._analysis.voices import odd_lengths
from command import ROOT

FEW = "--corpus short --processes 1 --sentences 5 --scenarios repeat"


@pytest.fixture(autouse=True)
def espeak(program):
    program("espeak-ng")


def items(**options):
    call = f"call={ROOT}/tests/espeaking.py:Speaker"
    listed = (
        f"{label}=function[{','.join(filter(None, [call, o]))}]" for label, o in options.items()
    )
    return f"--backends '{','.join(listed)}'"


def grades(report):
    return {label: row["fidelity"]["grade"] for label, row in report["backends"].items()}


@pytest.mark.parametrize("fault", ["cut", "noise", "gap", "unscaled"])
def test_the_faulty_side_is_broken_wherever_it_stands(bench, fault):
    flags = f"{items(old=f'fault={fault}', new='')} {FEW} --fail-memory 90"
    fixed = bench.run(flags)
    assert (grades(fixed), fixed["gate"]["tripped"]) == ({"old": "broken", "new": "matches"}, [])
    broke = bench.run(f"{items(old='', new=f'fault={fault}')} {FEW}", status=1, out="broke.jsonl")
    assert grades(broke) == {"old": "matches", "new": "broken"}


@pytest.mark.parametrize("order", [1, -1])
def test_added_speech_does_not_break_the_side_that_lacks_it(bench, order):
    voices = dict([("good", ""), ("stutters", "fault=stutter")][::order])
    assert grades(bench.run(f"{items(**voices)} {FEW}")) == dict.fromkeys(voices, "differs")


def test_a_side_with_a_rare_fault_is_no_standard(bench):
    listed = items(a="fault=silence,every=7", b="voice=en-gb")
    report = bench.run(f"{listed} {FEW} --sentences 9 --scenarios novel", status=1)
    assert grades(report) == {"a": "broken", "b": "matches"}
    assert "Both are healthy" not in report["finding"]


@pytest.mark.parametrize("order", [1, -1])
def test_two_healthy_voices_both_differ_and_a_gate_still_trips(bench, order):
    voices = dict([("us", ""), ("gb", "voice=en-gb,pace=150")][::order])
    report = bench.run(f"{items(**voices)} {FEW} --fail-memory 90", status=1)
    assert grades(report) == {"us": "differs", "gb": "differs"}
    assert "on new sentences" in report["finding"]
    assert "Both are healthy" in report["finding"]
    assert report["gate"]["tripped"] == [f"`{list(voices)[1]}` is graded differs."]


def test_a_quicker_pace_is_named_and_earns_nothing(bench):
    listed = items(a="seed=1,rtf=0.05", same="seed=2,rtf=0.05", fast="seed=3,rtf=0.05,pace=220")
    report = bench.run(f"{listed} {FEW}")
    assert grades(report) == {"a": "matches", "same": "matches", "fast": "differs"}
    a, _, fast = report["backends"].values()
    assert fast["fidelity"]["deviations"][0].endswith("% faster or leaves words out")
    assert fast["novel"]["mean_ms"] < 0.85 * a["novel"]["mean_ms"]
    assert fast["novel"]["rtf"] == pytest.approx(a["novel"]["rtf"], rel=0.1)
    (ratio,) = (
        c for c in report["comparisons"] if (c["backend"], c["scenario"]) == ("fast", "novel")
    )
    assert ratio["mean_ratio"] == pytest.approx(1, abs=0.1)
    assert not [sample for sample in bench.lines("sample") if sample["scenario"] == "again"]


def test_a_varying_voice_that_drops_the_end_of_long_texts_is_found(bench):
    (bench.folder / "capped.py").write_text(
        f"import sys; sys.path.append({str(ROOT / 'tests')!r})\n"
        "from espeaking import Speaker\n"
        "voice = Speaker(seed=2)\n"
        "def speak(text):\n"
        "    words = text.split()\n"
        "    return voice(' '.join(words[: max(35, 2 * len(words) // 3)]))\n"
    )
    listed = f"{items(whole='seed=1')[:-1]},capped=function[call=capped.py:speak]'"
    report = bench.run(f"{listed} --processes 1 --sentences 40 --scenarios novel --seed 1")
    assert grades(report) == {"whole": "differs", "capped": "differs"}
    assert "of its length in" in report["backends"]["capped"]["fidelity"]["deviations"][0]


@pytest.mark.parametrize(("sentences", "scatter"), [(4, 0.1), (12, 0.03), (12, 0.15), (80, 0.1)])
def test_draws_alone_seldom_have_an_odd_length(sentences, scatter):
    draws = 6 * np.random.default_rng(0).lognormal(0, scatter, (500, 2, sentences))
    assert sum(bool(odd_lengths(enumerate(a), enumerate(b))) for a, b in draws) <= 2


def test_a_lone_voice_is_graded_with_no_further_request(bench):
    row = bench.run(f"{items(a='seed=1')} {FEW} --scenarios novel")["backends"]["a"]
    assert (row["fidelity"]["grade"], row["fidelity"]["faults"]) == ("matches", {})
    assert row["fidelity"]["checked"] == len(bench.lines("sample")) == 3 + 5
    assert " healthy" in bench("report run.jsonl").stdout


def test_a_runaway_is_counted_and_its_seconds_earn_nothing(bench):
    report = bench.run(f"{items(a='fault=silence,every=2,rtf=0.03')} {FEW} --scenarios novel", 1)
    row = report["backends"]["a"]
    assert row["fidelity"]["faults"] == {"runaway": 4}
    assert row["novel"]["rtf"] > 0.02
    assert (
        "Of 8 outputs, 4 had the fault `runaway` (50.0%, 95% interval 15.7% to 84.3%), as on"
        in (report["warnings"][0])
    )


def test_every_output_under_load_is_checked(bench):
    listed = items(a="seed=1,fault=other text,every=12")
    bench(f"load {listed} --corpus short --listeners 30 --duration 3 --out run.jsonl", status=1)
    row = bench.json("report run.jsonl")["backends"]["a"]
    (level,) = row["load"]["levels"]
    assert (level["grade"], "duplicate" in row["fidelity"]["faults"]) == ("broken", True)
    assert row["fidelity"]["checked"] > level["n"] >= 30


def test_a_spinning_thread_shows_in_cpu_time(bench):
    report = bench.run(f"{items(a='rtf=0.1', spins='rtf=0.1,spin=true')} {FEW} --scenarios novel")
    a, spins = (row["novel"]["cpu_rtf"] for row in report["backends"].values())
    assert 0 < 3 * a < spins
    assert "the CPU time of `a`" in report["finding"]


def test_a_voice_that_varies_is_not_failed_for_a_rare_click(bench):
    (bench.folder / "clicks.py").write_text(
        f"import sys; sys.path.append({str(ROOT / 'tests')!r})\n"
        "import espeaking\n"
        "class Speaker(espeaking.Speaker):\n"
        "    calls = 0\n"
        "    def __call__(self, text):\n"
        "        samples, rate = super().__call__(text)\n"
        "        self.calls += 1\n"
        "        samples[-2000:-1995] += 0.5 * (self.calls == 4)\n"
        "        return samples, rate\n"
    )
    listed = (
        "varies=function[call=clicks.py:Speaker,seed=1],steady=function[call=clicks.py:Speaker]"
    )
    report = bench.run(f"--backends '{listed}' {FEW} --reference none")
    assert grades(report) == {"varies": "matches", "steady": "differs"}


def test_two_unlike_voices_lead_to_their_flag_and_hide_no_broken_third(bench):
    listed = items(us="", gb="voice=en-gb,pace=150", bad="fault=noise")
    report = bench.run(f"{listed} {FEW}", status=1)
    assert "The audio of `bad` is broken." in report["finding"]
    assert "add `--reference none`" in bench("report run.jsonl --format markdown").stdout
