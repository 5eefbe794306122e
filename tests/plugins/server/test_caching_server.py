"""Runs against a server that outlives them and remembers its answers."""

import functools
import time

import pytest

from speech_server import melody, serving

SIZE = "--processes 2 --sentences 4 --scenarios novel,repeat --fidelity none"


@pytest.fixture
def caching():
    @functools.cache
    def speak(text):
        time.sleep(0.06)
        return melody(text)

    with serving(speak) as server:
        yield server


def run(bench, server, name, flags=""):
    bench(f"run --backends s=server[url={server.url}] {SIZE} {flags} --out {name}")
    return bench.json(f"report {name}")


def test_each_run_has_new_sentences_and_two_such_runs_compare(bench, caching):
    first, second = run(bench, caching, "a.jsonl"), run(bench, caching, "b.jsonl")
    assert first["settings"]["seed"] != second["settings"]["seed"]
    made_up = 2 * 3  # In each process, to look for a cache.
    assert len({body["input"] for *_, body in caching.seen}) == 3 + 2 * (8 + made_up)
    assert second["backends"]["s"]["cached_answers"] is None
    (backend,) = bench.json("compare a.jsonl b.jsonl")["backends"]
    assert [change["scenario"] for change in backend["times"]] == ["novel", "repeat"]

    again = run(bench, caching, "c.jsonl", f"--seed {first['settings']['seed']}")
    assert again["backends"]["s"]["cached_answers"]["sent_before"] == 8
    assert "answered 8 of the 8 new sentences from a cache" in again["finding"]


def test_answers_that_someone_else_had_cached_are_noticed(bench, caching, tmp_path):
    run(bench, caching, "a.jsonl", "--seed 0 --processes 1")
    bench.environment["BENCH_CACHE_DIR"] = str(tmp_path / "another machine")
    report = run(bench, caching, "b.jsonl", "--seed 0 --processes 3")
    assert report["settings"]["seed"] == 0
    assert "`s` has a cache, and answered" in " ".join(report["warnings"])
    assert report["backends"]["s"]["cached_answers"]["sent_before"] == 0


def test_a_load_test_leaves_the_sentences_that_it_did_not_send_new(bench, caching):
    bench(f"load --backends s=server[url={caching.url}] --listeners 1 --duration 2 --out a.jsonl")
    assert run(bench, caching, "b.jsonl")["backends"]["s"]["cached_answers"] is None
