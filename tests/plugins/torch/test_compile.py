"""The real compiler, on a model small enough to compile in seconds."""

import pytest

ONE_ROUND = "--model humming --processes 1 --sentences 2"
COMPILE = "compile[device=cpu"
STATIC = f"--backends 'static={COMPILE},shapes=static]'"


@pytest.fixture
def bench(bench):
    bench.add_humming()
    return bench


def totals(backend, when):
    return backend["counts"][when]["totals"]


@pytest.mark.slow
def test_static_shapes_compile_for_each_new_sentence_and_not_for_its_repeat(bench):
    # Scalar code spares the trial compilations by which Inductor picks its vector instructions.
    bench.environment["TORCHINDUCTOR_VEC_ISA_OK"] = "0"
    static = bench.run(f"{ONE_ROUND} {STATIC} --scenarios repeat")["backends"]["static"]
    assert static["fidelity"]["grade"] == "matches"
    assert totals(static, "novel") == {"graphs": 2, "cache_misses": 2}
    assert totals(static, "repeat") == {}
    assert "did not cover, in 2 new sentences: graphs=2" in bench("report run.jsonl").stdout


@pytest.mark.slow
def test_a_restart_finds_only_what_was_compiled_before_in_the_disk_cache(bench):
    static = bench.run(f"{ONE_ROUND} {STATIC} --scenarios restart")["backends"]["static"]
    assert "cache_hits" not in totals(static, "cold")
    assert totals(static, "restart")["cache_hits"] == totals(static, "cold")["cache_misses"]
    assert totals(static, "restart-seen") == {"graphs": 1, "cache_hits": 1}
    assert totals(static, "restart-unseen") == {"graphs": 1, "cache_misses": 1}


@pytest.mark.slow
def test_compiling_nothing_is_a_fallback_and_no_compiler_is_unavailable(bench):
    backends = f"off={COMPILE},env.TORCH_COMPILE_DISABLE=1],bare={COMPILE},env.CXX=no-such-c++]"
    found = bench.run(f"{ONE_ROUND} --fidelity none --backends '{backends}'", status=1)["backends"]
    assert (found["off"]["status"], found["off"]["novel"]["n"]) == ("fallback", 0)
    assert found["bare"]["status"] == "unavailable"
    assert "apt install g++" in found["bare"]["reason"]


@pytest.mark.slow
def test_reaching_the_recompile_limit_is_a_fallback(bench):
    backends = f"few={COMPILE},shapes=static,recompile_limit=3]"
    few = bench.run(f"{ONE_ROUND} --backends '{backends}'", status=1)["backends"]["few"]
    assert (few["status"], few["novel"]["n"]) == ("fallback", 0)
    assert "limit of 3 recompiles" in few["reason"]


@pytest.mark.slow
@pytest.mark.parametrize("options", ["shapes=dynamic", "shapes=bucketed", "scope=stages"])
def test_nothing_is_compiled_after_the_warm_up(bench, options):
    report = bench.run(f"{ONE_ROUND} --scenarios novel --backends 'it={COMPILE},{options}]'")
    found = report["backends"]["it"]
    assert (found["fidelity"]["grade"], totals(found, "novel")) == ("matches", {})
    assert totals(found, "cold")["graphs"] > 0


@pytest.mark.slow
def test_a_model_without_stages_is_compiled_whole(bench):
    bench.add_example_plugin()
    flags = "--model beeps --processes 1 --sentences 1 --scenarios novel"
    found = bench.run(f"{flags} --backends 'it={COMPILE}]'")["backends"]["it"]
    assert (found["evidence"]["settings"]["scope"], found["fidelity"]["grade"]) == (
        "model",
        "matches",
    )
    assert "with `scope=blocks`" in bench.refuses(f"run {flags} --backends 'compile[scope=blocks]'")


@pytest.mark.slow
def test_compiled_kokoro_matches_and_never_recompiles(bench):
    flags = "--processes 1 --sentences 6 --scenarios novel"
    found = bench.run(f"{flags} --backends 'it={COMPILE}]'")["backends"]["it"]
    assert (found["fidelity"]["grade"], totals(found, "novel")) == ("matches", {})
