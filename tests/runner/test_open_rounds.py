"""Runs that go on until they know: how long their rounds are, who leaves, and when they stop."""

import re
import shlex

import pytest

from bench._record.events import Omitted, Process, Sample, Stopped
from bench._record.record import read_record
from bench._record.scenarios import WARM
from bench._report.summary import summarize
from equal_backends import SLOW_MODEL, false_headlines
from simulator import simulate

RUN = "run --fidelity none --backends"
KOKORO = "load_s=5,noise=0.1,bias=0.03"


def novel_counts(report):
    return {label: row["novel"]["n"] for label, row in report["backends"].items()}


def rounds_of(record, label):
    return sum(process.variant == label and not process.restart for process in record.all(Process))


def test_a_plain_difference_is_decided_in_one_process_of_each(simulation):
    backends = f"a=planted[ms=1200,{KOKORO}],b=planted[ms=450,{KOKORO}]"
    report = simulation.report(f"{RUN} {backends} --quick")
    (stop,), found = simulation.record.all(Stopped), report["comparisons"][0]
    assert (stop.reason, found["rounds"], found["verdict"]) == ("decided", 1, "faster")
    assert found["mean_low"] < 450 / 1200 < found["mean_high"] < 1
    assert "Prefer `b` to `a`" in simulation.shown
    assert simulation.now < 45
    assert simulation.json(f"decide {simulation.out}")["groups"][0]["default"] == "b"


def test_a_difference_that_a_process_could_cause_takes_several(simulation):
    report = simulation.report(f"{RUN} a=planted[noise=0.01],b=planted[ms=125] --quick")
    assert report["comparisons"][0]["verdict"] == "slower"
    assert report["comparisons"][0]["rounds"] > 1


def test_rounds_that_disagree_overrule_the_bound(simulation):
    """Its first process is like the baseline's, and its second takes twenty times as long."""
    flags = "--processes 2 --sentences 8 --scenarios novel"
    report = simulation.report(f"{RUN} a=planted[noise=0.01],b=planted[odd_ms=1900] {flags}")
    assert report["comparisons"][0]["mean_verdict"] == "undecided"


@pytest.mark.parametrize("flags", ["", "--sequential"])
@pytest.mark.parametrize("shape_s", [2.4, 20, 60])
def test_quick_shows_the_reversal_however_slow_a_new_shape_is(simulation, shape_s, flags):
    backends = (
        "off=planted[ms=218,shape_ms=50,load_s=6,noise=0.05],"
        f"on=planted[ms=92,shape_ms={shape_s * 1000},load_s=6,noise=0.05]"
    )
    finding = simulation.report(f"{RUN} {backends} --quick {flags}")["finding"]
    assert re.match(r"`on` is [\d.]+× slower .* but is 2.\d+× faster .* on repeated ones", finding)
    assert simulation.now < max(120, 6 * shape_s)


def test_a_slow_backend_leaves_and_the_others_get_their_time(simulation):
    backends = f"a=planted[ms=250,{KOKORO}],b=planted[ms=200,{KOKORO}],slow=planted[shape_ms=60000]"
    report = simulation.report(f"{RUN} {backends} --quick")
    assert rounds_of(simulation.record, "slow") == 1 < rounds_of(simulation.record, "b")
    verdicts = {
        c["backend"]: c["verdict"] for c in report["comparisons"] if c["scenario"] == "novel"
    }
    assert verdicts == {"b": "faster", "slow": "slower"}
    (group,) = simulation.json(f"decide {simulation.out}")["groups"]
    assert (group["default"], len(group["margins"])) == ("b", 2)


@pytest.mark.parametrize(("flags", "goes_on"), [("--quick", False), ("--budget 4m", True)])
def test_quick_asks_only_who_wins(flags, goes_on):
    backends = f"a=planted[ms=1200,{KOKORO}],b=planted[ms=1190,{KOKORO}],c=planted[ms=300]"
    assert (rounds_of(simulate(f"{RUN} {backends} {flags}"), "b") > 1) == goes_on


@pytest.mark.parametrize(
    ("more", "flags", "is_omitted"),
    [("", "", True), (",shape_ms=2000", "", False), ("", "--scenarios repeat,revisit", False)],
)
def test_quick_leaves_out_later_repeats_only_if_none_can_gain(more, flags, is_omitted):
    record = simulate(f"{RUN} a=planted[ms=1200],b=planted[ms=450{more}] --quick {flags}")
    assert bool(record.all(Omitted)) == is_omitted
    assert any(sample.scenario == "revisit" for sample in record.all(Sample)) != is_omitted


def test_a_gate_finds_a_tenth_more_time_within_two_minutes():
    like_piper = "load_s=1,noise=0.08,bias=0.02"
    line = f"{RUN} a=planted[ms=200,{like_piper}],b=planted[ms=220,{like_piper}] --fail-slower 5"
    gates = [summarize(simulate(f"{line} --budget 2m", n)).judgement.gate for n in range(20)]
    assert sum(bool(gate.tripped) for gate in gates) >= 18


def test_a_slowdown_that_no_one_scenario_shows_can_trip_a_gate():
    backends = "a=planted[noise=0.15],b=planted[ms=112,noise=0.15] --scenarios repeat,revisit"
    record = simulate(f"{RUN} {backends} --fail-slower 5 --processes 6 --sentences 3", 8)
    (tripped,) = summarize(record).judgement.gate.tripped
    assert "on new and repeated sentences together" in tripped


def test_a_timed_baseline_is_its_own_reference(simulation):
    report = simulation.report("run --backends planted,b=planted[ms=900,gain=2] --quick")
    assert [row["fidelity"]["grade"] for row in report["backends"].values()] == ["matches", "close"]
    assert len(simulation.loads) == len(simulation.record.all(Process))


def test_a_run_has_more_new_sentences_than_its_corpus_has_written_ones(simulation):
    flags = "--corpus long --sentences 10 --processes 7 --scenarios novel"
    record = simulation.run(f"{RUN} planted {flags}")
    assert len({s.sentence for s in record.all(Sample) if s.scenario == "novel"}) == 70


def test_most_of_a_long_run_goes_to_timed_requests(simulation):
    backends = f"a=planted[ms=2000,{KOKORO}],b=planted[ms=2001,{KOKORO}]"
    record = simulation.run(f"{RUN} {backends} --budget 5m")
    timed_s = sum(sample.ms for sample in record.all(Sample) if sample.scenario in WARM) / 1000
    assert 270 < simulation.now < 305
    assert timed_s > 0.6 * simulation.now


def test_a_new_sentence_has_a_new_shape_however_long_its_round(simulation):
    record = simulation.run(f"{RUN} a=planted[load_s=9],b=planted[load_s=10] --budget 1h")
    assert max(len(round_.novel) for round_ in record.header.plan.rounds) > 30
    assert not any(s.output_seen for s in record.all(Sample) if s.scenario == "novel")


def test_same_waits_for_enough_sentences_or_says_what_it_could_have_missed(simulation, tmp_path):
    twins = "a=planted[noise=0.005],b=planted[noise=0.004] --scenarios novel"
    report = simulation.report(f"{RUN} {twins} --quick")
    assert report["finding"] == "`b` is as fast as `a` on new sentences."
    assert novel_counts(report)["b"] >= 89
    simulation.out = tmp_path / "short.jsonl"
    finding = simulation.report(f"{RUN} {twins} --processes 4 --sentences 4")["finding"]
    assert "With only 16 new sentences, a fault in one sentence of 6 could have been" in finding


def test_a_gate_meets_a_tenfold_cost_in_one_sentence_of_thirty():
    backends = "a=planted[noise=0.02],b=planted[noise=0.02,run_on_rate=0.033]"
    line = f"{RUN} {backends} --fail-slower 10 --scenarios novel"
    gates = [summarize(simulate(f"{line} --seed {n}", n)).judgement.gate for n in range(10)]
    assert sum(bool(gate.tripped or gate.undecided) for gate in gates) >= 9
    assert sum(bool(gate.tripped) for gate in gates) >= 7


def test_the_advice_is_the_command_of_decide_and_it_decides(simulation, tmp_path):
    backends = f"a=planted[ms=1200,{KOKORO}],b=planted[ms=1340,{KOKORO}]"
    simulation.report(f"{RUN} {backends} --budget 45")
    command = simulation.json(f"decide {simulation.out}")["groups"][0]["command"]
    assert f"This command should decide it. {command} " in simulation.shown
    simulation.out = tmp_path / "longer.jsonl"
    report = simulation.report(f"{shlex.join(shlex.split(command)[1:])} --fidelity none")
    assert report["recommendations"]["a"]["default"] == "a"


def test_the_next_command_reads_the_text_and_judges_the_audio_as_the_run_did(simulation, tmp_path):
    rows = "".join(f"{n}|This is line number {n}, and it is a short one.\n" for n in range(200))
    (tmp_path / "own.csv").write_text(f"id|said\n{rows}")
    backends = f"a=planted[ms=1200,{KOKORO}],b=planted[ms=1230,{KOKORO}]"
    own = f"--corpus {tmp_path}/own.csv --text-column said --reference none"
    simulation.report(f"{RUN} {backends} --budget 45 {own}")
    command = simulation.json(f"decide {simulation.out}")["groups"][0]["command"]
    assert ("--text-column said" in command, "--reference none" in command) == (True, True)


def test_a_run_that_used_all_its_text_asks_for_more_text_and_not_for_more_time(
    simulation, tmp_path
):
    (tmp_path / "own.txt").write_text("".join(f"This is line number {n}.\n" for n in range(12)))
    backends = "a=planted[noise=0.2],b=planted[noise=0.21]"
    simulation.report(f"{RUN} {backends} --budget 5m --corpus {tmp_path}/own.txt")
    assert "run it again with a larger --corpus" in simulation.shown


def test_the_printed_command_has_the_deadline_and_not_the_counts(simulation):
    simulation.run(f"{RUN} a=planted,b=planted[ms=900] --quick")
    comment = simulation.printed(f"report {simulation.out} --format markdown")
    (command,) = re.findall(r"bench run .*", comment)
    assert "--quick" in command
    assert not re.search("--processes|--sentences", command)


@pytest.mark.parametrize("share", [0.1, 0.3, 0.5, 0.8])
def test_a_run_that_was_interrupted_in_a_long_round_resumes(simulation, share):
    simulation.run(f"{RUN} a=planted[load_s=2,noise=0.1],b=planted[load_s=2,ms=108] --budget 90")
    lines = simulation.out.read_text().splitlines(keepends=True)
    simulation.out.write_text("".join(lines[: int(share * len(lines))]))
    simulation.printed(f"run --resume {simulation.out}")
    record, report = read_record(simulation.out), simulation.json(f"report {simulation.out}")
    spoken = [s.sentence for s in record.all(Sample) if s.scenario == "novel"]
    planned = [name for round_ in record.header.plan.rounds for name in round_.novel]
    assert sorted(spoken) == sorted(2 * planned)
    assert report["comparisons"][0]["pairs"] == len(planned)


def test_a_run_that_was_interrupted_anywhere_can_be_reported(simulation):
    simulation.run(f"{RUN} a=planted[ms=1200],b=planted[ms=1190] --budget 30")
    lines = simulation.out.read_text().splitlines(keepends=True)
    for count in range(1, 50):
        simulation.out.write_text("".join(lines[:count]))
        assert "incomplete" in simulation.printed(f"report {simulation.out}")


def test_two_runs_whose_rounds_differ_in_length_can_be_compared(simulation, tmp_path):
    paths = []
    for ms in (100, 200):
        paths.append(tmp_path / f"{ms}.jsonl")
        backends = f"a=planted[ms={ms},load_s=1,noise=0.02],b=planted[ms={ms + 1},load_s=1]"
        simulation.printed(f"{RUN} {backends} --budget 60 --out {paths[-1]}")
    novel = simulation.json(f"compare {paths[0]} {paths[1]}")["backends"][0]["times"][0]
    assert (novel["ratio"], novel["verdict"]) == (pytest.approx(2, rel=0.05), "slower")


@pytest.mark.parametrize(
    ("planted", "how"),
    [
        (f"{SLOW_MODEL},bias=0.08", {"drifts": True}),
        (f"{SLOW_MODEL},bias=0.03,stall_rate=0.05", {}),
    ],
)
def test_equal_backends_are_seldom_told_apart(planted, how):
    assert false_headlines(planted, 100, **how) <= 0.05


def test_time_goes_to_the_open_comparison_and_every_reader_agrees(simulation, tmp_path):
    (few := tmp_path / "few.txt").write_text("".join(f"Tone {'x' * n}.\n" for n in range(12)))
    backends = "a=planted[ms=55],clear=planted[ms=900,noise=0.05],open=planted[ms=5,odd_ms=100]"
    report = simulation.report(f"{RUN} {backends} --budget 4m --corpus {few} --scenarios revisit")
    counts = novel_counts(report)
    assert counts["clear"] < counts["open"] == counts["a"]
    assert "`clear` needed fewer rounds" in " ".join(report["warnings"])

    comment = tmp_path / "comment.md"
    comment.write_text(simulation.printed(f"report {simulation.out} --format markdown"), "utf-8")
    posted = simulation.json(f"report {comment}")["comparisons"]
    for own, theirs in zip(report["comparisons"][:6], posted, strict=False):
        for key in ("low", "mean_high"):
            assert theirs[key] == pytest.approx(own[key], rel=1e-3)
    last = simulation.json(f"decide {comment}")["groups"][0]["margins"][-1]
    assert (last["backend"], last["verdict"]) == ("clear", "slower")
    assert simulation.json(f"compare {simulation.out} {comment}")["tripped"] == []
