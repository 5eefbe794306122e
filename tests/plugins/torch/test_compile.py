"""The real compiler, on a model small enough to compile in seconds."""

import pytest

from command import Bench

ONE_ROUND = "--model humming --processes 1 --sentences 2"
COMPILE = "compile[device=cpu"
# Scalar code spares the trial compilations by which Inductor picks its vector instructions.
SCALAR = {"TORCHINDUCTOR_VEC_ISA_OK": "0"}


def humming_run(folder, backends, flags, status=0):
    bench = Bench(folder)
    bench.add_humming()
    bench.environment |= SCALAR
    listed = ",".join(f"{label}={COMPILE},{options}]" for label, options in backends.items())
    bench.found = bench.run(f"{ONE_ROUND} --backends '{listed}' {flags}", status)["backends"]
    return bench


@pytest.fixture(scope="module")
def static(tmp_path_factory):
    folder = tmp_path_factory.mktemp("static")
    return humming_run(folder, {"it": "shapes=static"}, "--scenarios repeat,restart")


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    """The rows of one run, since each run takes as long to prepare as a variant to compile."""
    backends = {
        "dynamic": "shapes=dynamic",
        "bucketed": "shapes=bucketed",
        "stages": "scope=stages",
        "off": "env.TORCH_COMPILE_DISABLE=1",
        "bare": "env.CXX=no-such-c++",
        "few": "shapes=static,recompile_limit=3",
    }
    return humming_run(tmp_path_factory.mktemp("many"), backends, "--scenarios novel", 1).found


def totals(backend, when):
    return backend["counts"][when]["totals"]


def test_static_shapes_compile_for_each_new_sentence_and_not_for_its_repeat(static):
    it = static.found["it"]
    assert it["fidelity"]["grade"] == "matches"
    assert totals(it, "novel") == {"graphs": 2, "cache_misses": 2}
    assert totals(it, "repeat") == {}
    assert "did not cover, in 2 new sentences: graphs=2" in static("report run.jsonl").stdout


def test_a_restart_finds_only_what_was_compiled_before_in_the_disk_cache(static):
    it = static.found["it"]
    assert "cache_hits" not in totals(it, "cold")
    assert totals(it, "restart")["cache_hits"] == totals(it, "cold")["cache_misses"]
    assert totals(it, "restart-seen") == {"graphs": 1, "cache_hits": 1}
    assert totals(it, "restart-unseen") == {"graphs": 1, "cache_misses": 1}


def test_compiling_nothing_is_a_fallback_and_no_compiler_is_unavailable(found):
    assert (found["off"]["status"], found["off"]["novel"]["n"]) == ("fallback", 0)
    assert found["bare"]["status"] == "unavailable"
    assert "apt install g++" in found["bare"]["reason"]


def test_reaching_the_recompile_limit_is_a_fallback(found):
    assert (found["few"]["status"], found["few"]["novel"]["n"]) == ("fallback", 0)
    assert "limit of 3 recompiles" in found["few"]["reason"]


@pytest.mark.parametrize("label", ["dynamic", "bucketed", "stages"])
def test_nothing_is_compiled_after_the_warm_up(found, label):
    it = found[label]
    assert (it["status"], it["fidelity"]["grade"], totals(it, "novel")) == ("ok", "matches", {})
    assert totals(it, "cold")["graphs"] > 0


def test_a_model_without_stages_is_compiled_whole(bench):
    bench.add_example_plugin()
    bench.environment |= SCALAR
    flags = "--model beeps --processes 1 --sentences 1 --scenarios novel"
    found = bench.run(f"{flags} --backends 'it={COMPILE}]'")["backends"]["it"]
    assert (found["evidence"]["settings"]["scope"], found["fidelity"]["grade"]) == (
        "model",
        "matches",
    )
    assert "with `scope=blocks`" in bench.refuses(f"run {flags} --backends 'compile[scope=blocks]'")


@pytest.mark.slow(reason="compiles Kokoro")
def test_compiled_kokoro_matches_and_never_recompiles(bench):
    flags = "--processes 1 --sentences 6 --scenarios novel"
    found = bench.run(f"{flags} --backends 'it={COMPILE}]'")["backends"]["it"]
    assert (found["fidelity"]["grade"], totals(found, "novel")) == ("matches", {})
