"""Functions and programs that keep their answers. No verdict may rest on such an answer."""

import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench._plan.rewording import Rewording
from bench._runner.prepare.sent_sentences import SentSentences
from in_process import printed
from own_code import write

MEMO = """
import atexit, functools, hashlib, os, pathlib, sys, time, zlib, numpy

def plain(text, ms=40.0):
    time.sleep(ms / 1000)
    at = numpy.arange(4000 + 40 * len(text))
    return numpy.sin(at * (0.1 + zlib.crc32(text.encode()) % 50 / 100)) / 4

def speak(text, ms=40.0, where=""):
    print(text, file=open("spoken.txt", "a"))
    if not where:
        return plain(text, ms), 8000
    file = pathlib.Path(where, hashlib.sha1(text.encode()).hexdigest() + ".npy")
    if not file.exists():
        file.parent.mkdir(exist_ok=True)
        numpy.save(file, plain(text, ms))
    return numpy.load(file), 8000

def at_exit(text, ms=40.0):
    file = pathlib.Path("kept-" + hashlib.sha1(text.encode()).hexdigest())
    atexit.register(file.touch)
    return plain(text, 0 if file.exists() else ms), 8000

in_memory = functools.cache(lambda text: (plain(text), 8000))
"""
# It has a start to pay for, so that a cached answer takes over half as long as a new one.
PROGRAM = """
import hashlib, os, sys, time
file = "kept-" + hashlib.sha1(sys.stdin.buffer.read()).hexdigest()
time.sleep(0.15 if os.path.exists(file) else float(sys.argv[1]))
open(file, "w").close()
sys.stdout.buffer.write(bytes([0, 16, 0, 240]) * 2000)
"""
SIZE = "--corpus short --processes 3 --sentences 2 --scenarios novel"


@pytest.fixture(autouse=True)
def code(bench):
    write(bench.folder, "tts.py", MEMO)


def pair(old, new):
    items = (f"{label}=function[call=tts.py:speak,{options}]" for label, options in (old, new))
    return f"--backends '{','.join(items)}'"


def test_a_cache_that_both_sides_share_gives_no_verdict_and_no_pass(bench):
    backends = pair(("old", "where=memo"), ("new", "where=memo,ms=120"))
    for name in ("a.jsonl", "b.jsonl"):  # The second finds every sentence kept.
        done = bench(f"run {backends} {SIZE} --seed 1 --fail-slower 10 --out {name}", 3)
        report = bench.json(f"report {name}")
        assert report["comparisons"] == [
            c for c in report["comparisons"] if "memory" in c["scenario"]
        ]
        assert "from a cache. That leaves no verdict." in report["finding"]
        assert "They share that cache" in done.stdout
        assert "a cache answered" in report["gate"]["undecided"][0]
        assert [row["fidelity"]["grade"] for row in report["backends"].values()] == [None, None]
        assert [row["cold"]["total_ms"] for row in report["backends"].values()] == [None, None]
    first, second = (bench.json(f"report {name}")["backends"] for name in ("a.jsonl", "b.jsonl"))
    assert first["old"]["novel"]["median_ms"] >= 40
    assert first["new"]["novel"]["median_ms"] >= 120
    assert second["new"]["novel"]["n"] == 0

    for name in ("markdown", "html", "csv", "terminal"):
        printed("report", bench.folder / "b.jsonl", "--format", name)
    assert "its answers came from a cache" in bench("decide a.jsonl b.jsonl").stdout
    assert "a cache answered" in bench("compare a.jsonl b.jsonl --fail-slower 10", 3).stdout


def test_a_cache_that_is_written_late_is_found_too(bench):
    backends = "old=function[call=tts.py:at_exit],new=function[call=tts.py:at_exit,ms=120]"
    report = bench.run(f"--backends '{backends}' {SIZE} --sequential --fail-slower 10", 3)
    assert "That leaves no verdict." in report["finding"]
    assert report["backends"]["old"]["novel"]["median_ms"] >= 40


def test_sides_with_caches_of_their_own_are_compared_on_new_text_each_time(bench):
    backends = pair(("old", "where=one"), ("new", "where=two,ms=160"))
    for name in ("a.jsonl", "b.jsonl"):
        report = bench.run(f"{backends} {SIZE} --fail-slower 10", 1, name)
        assert (report["comparisons"][0]["verdict"], report["comparisons"][0]["pairs"]) == (
            "slower",
            6,
        )
        assert report["backends"]["new"]["cached_answers"] is None


def test_a_cache_that_this_machine_never_filled_is_noticed_until_it_is_emptied(bench):
    line = f"--backends f=function[call=tts.py:speak,where=memo] {SIZE} --seed 1"
    bench.run(line, out="a.jsonl")
    bench.environment["BENCH_CACHE_DIR"] = str(bench.folder / "another machine")
    found = bench.run(line, out="b.jsonl")["backends"]["f"]
    assert (found["novel"]["n"], found["cached_answers"]["sent_before"]) == (0, 0)
    shutil.rmtree(bench.folder / "memo")
    assert bench.run(line, out="c.jsonl")["backends"]["f"]["novel"]["n"] == 6


@pytest.mark.parametrize("name", ["speak", "in_memory"])
def test_text_that_was_sent_before_counts_where_nothing_keeps_it(bench, name):
    line = f"--backends f=function[call=tts.py:{name}] {SIZE} --seed 1"
    bench.run(line, out="a.jsonl")
    again = bench.run(line, out="b.jsonl")["backends"]["f"]
    assert (again["novel"]["n"], again["cold"]["n"], again["cached_answers"]) == (6, 3, None)


def test_each_run_of_a_function_has_new_sentences(bench):
    for name in ("a.jsonl", "b.jsonl"):
        bench.run(f"--backends f=function[call=tts.py:speak,ms=0] {SIZE}", out=name)
    first, second = (
        {line["sentence"] for line in bench.lines("sample", name) if line["scenario"] == "novel"}
        for name in ("a.jsonl", "b.jsonl")
    )
    assert len(first | second) == 12
    (change,) = bench.json("compare a.jsonl b.jsonl")["backends"]
    assert (change["audio"]["grade"], change["audio"]["fingerprinted"]) == ("matches", 3)


def test_programs_that_share_a_cache_give_no_verdict_though_it_saves_little(bench):
    write(bench.folder, "say.py", PROGRAM)
    items = (
        f"{label}=program[command={sys.executable} -S say.py {seconds},rate=8000]"
        for label, seconds in (("old", 0.35), ("new", 0.45))
    )
    flags = "--corpus short --processes 2 --sentences 1 --scenarios novel --fidelity none"
    report = bench.run(f"--backends '{','.join(items)}' {flags}")
    assert "That leaves no verdict." in report["finding"]
    assert report["backends"]["old"]["cached_answers"]["shared_with"] == ["new"]


@pytest.mark.parametrize("cache", [",where=memo", ""], ids=["found", "not found"])
def test_under_load_no_text_is_sent_twice(bench, cache):
    write(
        bench.folder, "few.txt", "".join(f"Bus {n} now stops at the old mill.\n" for n in range(7))
    )
    flags = "--corpus few.txt --rate 10 --duration 2 --fidelity none --out run.jsonl"
    bench(f"load --backends f=function[call=tts.py:speak{cache}] {flags}")
    (level,) = bench.lines("level")
    spoken = (bench.folder / "spoken.txt").read_text().splitlines()[-len(level["requests"]) :]
    assert len(set(spoken)) == len(spoken) > 7
    (figures,) = bench.json("report run.jsonl")["backends"]["f"]["load"]["levels"]
    assert figures["audible_median_ms"] >= 40


def test_under_load_variants_and_runs_that_share_a_cache_get_new_natural_sentences(bench):
    items = ",".join(f"{name}=function[call=tts.py:speak,where=memo]" for name in "fg")
    flags = "--corpus short --rate 10 --duration 1 --fidelity none"
    texts = []
    for out in ("first.jsonl", "run.jsonl"):
        bench(f"load --backends {items} {flags} --out {out}")
        header, *lines = map(json.loads, (bench.folder / out).read_text().splitlines())
        for level in (line for line in lines if line["type"] == "level"):
            assert not level.get("is_reworded")
            texts += (header["sentences"][r["sentence"]]["text"] for r in level["requests"])
    assert len(set(texts)) == len(texts) > 10
    assert set(texts) <= set((bench.folder / "spoken.txt").read_text().splitlines())


@given(
    st.sampled_from(
        ["Well, is the last ferry to the island on time?", "今天的天气很好，我们去公园散步吧。"]
    ),
    st.integers(),
)
def test_a_reworded_sentence_is_new_and_keeps_its_outline(text, seed):
    reword = Rewording([text])
    new = reword(text, seed)
    assert len({text, new, reword(text, seed + 1)}) == 3
    assert new == reword(text, seed)
    assert [c for c in new if not c.isalpha()] == [c for c in text if not c.isalpha()]
    assert len(new) == pytest.approx(len(text), rel=0.4)


def test_runs_at_once_lose_none_of_each_others_sent_sentences(tmp_path):
    sent, names = SentSentences(tmp_path / "sent"), [f"{n:x}" for n in range(64)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: sent.add([name]), names))
    assert sorted(sent.read()) == sorted(names)
