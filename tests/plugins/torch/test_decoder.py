"""A step decoder on each kind of torch backend, and in the record."""

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode

from bench import Fallback, Unavailable
from bench._fidelity.logits import score
from bench._record.chunks import unpack
from bench_gpt_sovits.form import SemanticDecoder
from bench_torch.cudagraph import GraphDecoder
from engines import TracingCapture
from semantic import decoder_for, gpt_sovits

SMALL = "--model gpt-sovits --weights random --model-option size=small --processes 1 --sentences 1"


@pytest.fixture
def graphs(monkeypatch):
    monkeypatch.setattr(GraphDecoder, "make_capture", TracingCapture)
    return lambda item="cudagraph": decoder_for(item, device="cpu")


def test_replayed_steps_give_the_eager_logits_from_one_graph_for_each_window(graphs):
    eager, _, request = decoder_for("cpu")
    wanted, (engine, *_) = eager.follow(request, None), graphs()
    got = engine.follow(request, wanted.steps.tokens.tolist())
    assert abs(got.steps.logits - wanted.steps.logits).max() < 1e-4
    assert engine.counts()["captures"] == 2
    engine.warm_up()
    assert engine.counts()["captures"] == 8
    assert engine.audit(request).fallback is None


def test_the_audit_catches_a_position_that_was_frozen_into_a_graph(graphs, monkeypatch):
    step = SemanticDecoder.step

    def on_the_host(self, token, position, window):
        return step(self, token, torch.tensor(position.tolist()), window)

    monkeypatch.setattr(SemanticDecoder, "step", on_the_host)
    engine, _, request = graphs()
    with pytest.raises(Fallback, match="does not follow its input"):
        engine.audit(request)


def test_a_growing_cache_is_not_captured(graphs):
    with pytest.raises(Unavailable, match="a cache that moves"):
        graphs("cudagraph[cache=growing]")


def test_a_step_needs_no_value_on_the_host():
    _, form, _ = decoder_for("cpu")
    inputs = next(form.rehearsals())
    with FakeTensorMode(allow_non_fake_inputs=True) as mode:
        token, position, window = (mode.from_tensor(value.clone()) for value in inputs)
        assert form.step(token, position, window).shape == (1, 1025)


def test_half_precision_casts_the_weights_and_stays_near():
    full, _, request = decoder_for("cpu", gpt_sovits(steps=20))
    wanted, (half, form, _) = full.follow(request, None), decoder_for("cpu[dtype=bf16]")
    got = half.follow(request, wanted.steps.tokens.tolist())
    assert form.network.head.weight.dtype == torch.bfloat16 and half.evidence().fallback is None
    assert 0.999 < score(got, wanted, None).measures["logit_correlation"] < 0.999999


def test_a_run_grades_by_logits_and_says_what_it_measured(bench):
    report = bench.run(f"{SMALL} --scenarios novel --backends cpu --sweep mask=true,false")
    right, wrong = report["backends"].values()
    assert (right["fidelity"]["grade"], wrong["fidelity"]["grade"]) == ("matches", "differs")
    assert right["fidelity"]["token_agreement"] == 1 > wrong["fidelity"]["token_agreement"]
    assert [row["evidence"]["settings"]["mask"] for row in (right, wrong)] == [True, False]
    novel = next(line for line in bench.lines("sample") if line["scenario"] == "novel")
    assert novel["steps"] == novel["output_length"]
    assert 0 < novel["prefill_ms"] < next(unpack(novel["chunks"])).ms < novel["ms"]
    assert right["novel"]["tokens_per_s"] == pytest.approx(1000 * novel["steps"] / novel["ms"])
    for command in ("report run.jsonl --format markdown", "decide run.jsonl"):
        shown = bench(command).stdout
        assert "RANDOM WEIGHTS" in shown and "makes tokens and no audio" in shown


def test_a_pair_or_an_option_that_cannot_work_is_refused_with_those_that_can(bench):
    refusal = bench.refuses(f"run {SMALL} --backends onnx")
    assert "(kokoro, piper)" in refusal and "compile, cudagraph" in refusal
    assert "with `shapes=exact`" in bench.refuses(f"run {SMALL} --backends 'cpu[shapes=exact]'")
    assert "'cpu[cache=growing]'" in bench.refuses(f"run {SMALL} --model-option cache=growing")
    assert "--model-option top_k=3" in bench.refuses(f"run {SMALL} --backends 'cpu[top_k=3]'")
    assert "`cache`" in bench.refuses("run --backends 'cpu[cache=growing]'")


def test_a_compiled_step_matches_and_compiles_nothing_for_new_sentences(bench):
    bench.environment["TORCHINDUCTOR_VEC_ISA_OK"] = "0"  # It spares Inductor's trial compilations.
    backends = "compile[cache=static],compile[cache=growing]"
    flags = f"{SMALL} --sentences 4 --scenarios novel"
    static, growing = bench.run(f"{flags} --backends '{backends}'")["backends"].values()
    for compiled in (static, growing):
        assert compiled["fidelity"]["grade"] == "matches"
        assert compiled["counts"]["cold"]["totals"]["graphs"] >= 1
        assert "graphs" not in compiled["counts"]["novel"]["totals"]
