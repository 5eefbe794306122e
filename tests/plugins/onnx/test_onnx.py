from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime as ort
import pytest

import bench_onnx
from bench import EngineContext, InputError, Output, Unavailable
from bench._plan.choices import parse_choices
from bench._plan.variants import resolve
from bench._registry import Registry
from bench_onnx.engine import OnnxEngine
from bench_onnx.sessions import CPU, CUDA

FORM = SimpleNamespace(
    path=str(Path(bench_onnx.__file__).with_name("exercise.onnx")),
    feeds=lambda value: {"row": np.full((1, 1024), value, dtype=np.float32)},
    output=lambda results: Output(results[0].reshape(-1), 1),
)


def engine_for(item):
    variant = resolve(parse_choices(item)[0], item, Registry.discover(), threads=2)
    return OnnxEngine(EngineContext(variant.options, variant.threads))


@pytest.fixture
def pretend_cuda(monkeypatch):
    """Real sessions on the CPU, which claim whichever provider the test puts in `active`."""
    state = SimpleNamespace(active=CUDA, asked=None)

    class Session(ort.InferenceSession):
        def __init__(self, graph, options, providers, **others):
            state.asked = (providers, others)
            super().__init__(graph, options, providers=[CPU])

        def get_providers(self):
            return [state.active, CPU]

    monkeypatch.setattr(ort, "get_available_providers", lambda: [CUDA, CPU])
    monkeypatch.setattr(ort, "preload_dlls", lambda: None, raising=False)
    monkeypatch.setattr(ort, "InferenceSession", Session)
    return state


def test_options_are_read_back_from_the_session():
    engine = engine_for("onnx[arena=false,memory_pattern=false,spin=false,threads=1]")
    assert engine.check().kind == "cpu"
    engine.load(FORM)
    assert engine.synthesize(engine.stage(1)).values == pytest.approx([1024**3], rel=1e-2)
    evidence = engine.evidence()
    off = dict.fromkeys(("arena", "memory_pattern", "spin"), False)
    assert evidence.settings == {"provider": CPU, "file": "fp32", **off}
    assert (evidence.details, evidence.fallback) == ({"threads": 1}, None)


@pytest.mark.parametrize(
    ("item", "error", "message"),
    [
        ("onnx[provider=migraphx]", Unavailable, "onnxruntime-migraphx"),
        ("onnx[provider=cudaa]", InputError, "Did you mean `cuda`"),
        ("onnx[conv_search=heuristic]", InputError, "only to the cuda provider"),
        ("onnx[file=missing.onnx]", InputError, "no file"),
    ],
)
def test_refusals(item, error, message):
    with pytest.raises(error, match=message):
        engine_for(item).check()


def test_cuda_options_reach_the_provider_and_fallback_is_off(pretend_cuda):
    engine = engine_for("onnx-cuda[conv_search=heuristic,arena_growth=exact,gpu=1]")
    assert (engine.check().kind, engine.check().index) == ("cuda", 1)
    engine.exercise()
    chosen = {
        "device_id": "1",
        "cudnn_conv_algo_search": "HEURISTIC",
        "arena_extend_strategy": "kSameAsRequested",
    }
    assert pretend_cuda.asked == ([(CUDA, chosen)], {"enable_fallback": 0})


def test_a_provider_that_is_listed_but_does_not_load_is_unavailable(pretend_cuda):
    pretend_cuda.active = CPU
    with pytest.raises(Unavailable, match="does not load"):
        engine_for("onnx-cuda").check()


def test_a_slip_to_the_cpu_is_a_fallback(pretend_cuda):
    engine = engine_for("onnx-cuda")
    engine.load(FORM)
    pretend_cuda.active = CPU
    assert "ran in place of" in engine.evidence().fallback


@pytest.mark.skipif(
    not hasattr(ort.InferenceSession, "get_provider_graph_assignment_info"),
    reason="this onnxruntime does not report placement",
)
def test_a_provider_that_took_no_nodes_is_a_fallback(pretend_cuda):
    engine = engine_for("onnx-cuda")
    engine.load(FORM)
    assert "took none" in engine.evidence().fallback


def test_an_older_onnxruntime_shows_placement_in_the_audit(pretend_cuda, monkeypatch):
    for owner in ort.InferenceSession.__mro__[:-1]:
        if "get_provider_graph_assignment_info" in vars(owner):
            monkeypatch.delattr(owner, "get_provider_graph_assignment_info")
    engine = engine_for("onnx-cuda")
    engine.load(FORM)
    assert engine.evidence().fallback is None
    assert "took none" in engine.audit(engine.stage(1)).fallback
