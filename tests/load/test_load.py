"""`bench load` on planted servers, programs and functions."""

import json
import signal
import sys

import pytest

from bench._digest.digesting import make_digest
from bench._plan.choices import format_choice
from bench._record.settings import Choice
from bench_server.plugin import planted_server
from command import Bench, wait_for
from in_process import printed
from simulator import Simulation

SPEAK = """
import os, sys, time, zlib, numpy

def speak(text, ms=0.0):
    time.sleep(ms / 1000)
    at = numpy.arange(4000) / 8000
    return numpy.sin(at * (900 + zlib.crc32(text.encode()) % 2000)) / 4, 8000

if __name__ == "__main__":
    open(sys.argv[2], "wb").write((speak(open(sys.argv[1]).read())[0] * 32767).astype("<i2"))
"""
LIMITS = "--duration 1 --audible-limit 300 --stall-limit 900 --fidelity none"


def server(label, **costs):
    return format_choice(Choice(backend="server", label=label, options=planted_server(costs)))


def load(bench, backends, flags, status=0, out="run.jsonl"):
    (bench.folder / "tts.py").write_text(SPEAK)
    bench(f"load --backends '{backends}' {flags} --out {out}", status)
    return json.loads(printed("report", bench.folder / out, "--format", "json"))


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("load"))
    backends = f"{server('none', service_ms=320)},{server('one', slots=1)}"
    return bench, load(bench, backends, LIMITS)


def test_a_search_finds_each_capacity_and_the_finding_compares_them(searched):
    _, report = searched
    loads = [row["load"] for row in report["backends"].values()]
    assert [each["capacity"] for each in loads] == [0, 1]
    assert [level["listeners"] for level in loads[1]["levels"]] == [1, 2]
    assert loads[1]["levels"][0]["audio_s_per_s"] == pytest.approx(1, abs=0.25)
    assert report["finding"].startswith("`one` serves 1 listener")
    assert "`none` cannot serve even one" in report["finding"]


def test_variants_get_the_same_new_texts(searched):
    first, second, *later = searched[0].lines("level")
    assert first["requests"][0]["sentence"] == second["requests"][0]["sentence"]
    texts = [request["sentence"] for level in (second, *later) for request in level["requests"]]
    assert len(set(texts)) == len(texts)


def test_the_machine_is_watched_during_every_level(searched):
    _, *watched = searched[0].lines("conditions")
    for conditions, level in zip(watched, searched[0].lines("level"), strict=True):
        assert conditions["seconds"] >= round(level["requests"][-1]["due_s"], 2)


def test_ungraded_audio_is_not_said_to_have_been_compared(simulation):
    report = simulation.report("load --backends planted --listeners 1 --fidelity none")
    assert {"self-graded", "not-graded"} & {n["kind"] for n in report["notes"]} == {"not-graded"}


def test_a_load_test_notices_a_machine_that_is_busy_only_during_its_levels(simulation):
    simulation.foreign_cores = lambda now: 6 * (now > 10)
    report = simulation.report("load --backends planted --listeners 1,2 --fidelity none")
    assert "other programs used" in " ".join(report["warnings"])
    assert make_digest(simulation.record).disturbances


def test_the_comment_and_the_page(searched):
    record = searched[0].folder / "run.jsonl"
    comment = printed("report", record, "--format", "markdown")
    assert "--duration 1 --audible-limit 300 --stall-limit 900" in comment
    assert "raise --duration" in comment
    page = printed("report", record, "--format", "html")
    assert 'alt="Time to sound against load"' in page
    assert 'alt="Pauses against load"' in page


@pytest.mark.parametrize(
    ("foreign_cores", "status", "said"), [(0, 1, "from 1 to 0"), (6, 3, "quieter machine")]
)
def test_compare_gates_on_capacity(bench, foreign_cores, status, said):
    for name, ms, cores in (("old", 200, 0), ("new", 320, foreign_cores)):
        with Simulation(bench.folder) as simulation:
            simulation.out = bench.folder / f"{name}.jsonl"
            simulation.foreign_cores = lambda now, cores=cores: cores
            simulation.run(f"load --backends one=planted[ms={ms}] {LIMITS}")
    comment = printed("report", bench.folder / "old.jsonl", "--format", "markdown")
    (bench.folder / "old.md").write_text(comment, encoding="utf-8")
    assert said in bench("compare old.md new.jsonl --fail-capacity 10", status).stdout
    bench("compare old.md old.jsonl --fail-capacity 10")


def test_a_queue_counts_from_when_requests_were_due(bench):
    slow = "call=tts.py:speak,ms=100"
    backends = f"one=function[{slow}],many=function[{slow},concurrency=32]"
    one, many = load(bench, backends, "--rate 30 --duration 0.6 --fidelity none")[
        "backends"
    ].values()
    (queued,), (at_once,) = one["load"]["levels"], many["load"]["levels"]
    assert queued["n"] == at_once["n"] > 10
    assert queued["audible_p95_ms"] > 100 * queued["n"] - 700
    assert at_once["audible_median_ms"] < queued["audible_median_ms"]
    assert one["load"]["capacity"] is None


def test_crossed_audio_is_broken(bench):
    backends = server("crossed", audio_s=0.8, crossed=1)
    report = load(bench, backends, "--listeners 3 --duration 0.7", status=1)
    crossed = report["backends"]["crossed"]
    assert crossed["load"]["levels"][0]["grade"] == crossed["fidelity"]["grade"] == "broken"
    assert "its audio is broken at 3 listeners" in report["finding"]


def test_programs_that_run_at_once_keep_their_files_apart(bench):
    command = f"program[command={sys.executable} tts.py {{input}} {{output}},rate=8000]"
    (row,) = load(bench, command, "--listeners 3 --duration 0.2")["backends"].values()
    (level,) = row["load"]["levels"]
    assert (level["n"], level["failed"], level["grade"]) == (3, 0, "matches")


def test_requests_that_are_never_answered_are_missed(bench):
    report = load(bench, server("slow", service_ms=500, audio_s=0.3), "--rate 1,40 --duration 1")
    low, high = report["backends"]["slow"]["load"]["levels"]
    assert high["failures"].keys() == {"unanswered"}
    assert high["met_share"] <= 1 - high["failed"] / high["n"] < 0.5
    assert low["failed"] == 0


def test_a_killed_test_keeps_its_finished_levels(bench):
    record = bench.folder / "run.jsonl"
    line = f"load --backends '{server('wide', audio_s=0.3)}' --duration 0.5 --out run.jsonl"
    with bench.start(line) as process:
        wait_for(lambda: record.exists() and bench.lines("level"))
        process.send_signal(signal.SIGKILL)
    found = json.loads(printed("report", record, "--format", "json"))["backends"]["wide"]["load"]
    assert (found["capacity"], found["levels"][0]["listeners"]) == (None, 1)
    assert "cannot be resumed" in bench.refuses("run --resume run.jsonl")


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--listeners 2 --rate 2", "Give one of them"),
        ("--listeners 513", "at most 512"),
        ("--rate 1000", "at most 20,000"),
        ("--listeners 0", "above zero"),
    ],
)
def test_what_is_past_a_limit_is_refused(bench, flags, said):
    assert said in bench.refuses(f"load --model tone {flags}")
