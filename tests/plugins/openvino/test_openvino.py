from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest

import bench_onnx
from bench import InputError, Output, Unavailable
from bench._registry import Registry
from bench._runner.process.workspace import private_variables
from bench_openvino.plugin import bench_candidates
from engines import engine_for

FORM = SimpleNamespace(
    path=str(Path(bench_onnx.__file__).with_name("exercise.onnx")),
    feeds=lambda value: {"row": np.full((1, 1024), value, dtype=np.float64)},
    output=lambda results: Output(results[0].reshape(-1), 1),
)


def test_it_runs_a_file_and_reads_back_its_device_precision_and_threads():
    engine = engine_for("openvino[threads=1]")
    assert engine.check().kind == "cpu"
    engine.load(FORM)
    assert engine.synthesize(engine.stage(1)).values == pytest.approx([1024**3], rel=1e-2)
    evidence = engine.evidence()
    assert evidence.settings == {"device": "CPU", "dtype": "f32", "file": "fp32"}
    assert (evidence.details["threads"], evidence.fallback) == (1, None)

    engine.context.options["dtype"] = "bf16"
    assert engine.evidence().fallback == "It computed in f32 in place of bf16."


@pytest.mark.parametrize(
    ("device", "error", "says"),
    [
        ("gpu.7", Unavailable, "finds no GPU"),
        ("npu", Unavailable, "only static shapes"),
        ("auto", InputError, "no device"),
    ],
)
def test_a_device_that_is_absent_unfit_or_left_open_is_refused(device, error, says):
    with pytest.raises(error, match=says):
        engine_for(f"openvino[device={device}]").check()


def test_tune_does_not_try_the_npu():
    assert {each.options.get("device", "cpu") for each in bench_candidates()} == {"cpu", "gpu"}


@pytest.mark.parametrize("backend", ["openvino", "function"])
def test_the_kernel_cache_of_intels_driver_is_private_by_default(backend, tmp_path, monkeypatch):
    monkeypatch.delenv("NEO_CACHE_DIR", raising=False)
    variables = private_variables(Registry.discover().backends[backend].caches, tmp_path)
    assert Path(variables["NEO_CACHE_DIR"]).parent == tmp_path


def test_an_exported_atan2_sees_the_lowest_bin_as_torch_does(tmp_path):
    graph = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        phase (float[1, 40, 1] signal) => (bool[1, ?, 11, 2] above) {
            hop = Constant <value = int64 {5}> ()
            size = Constant <value = int64 {20}> ()
            zero = Constant <value = float {0}> ()
            window = HannWindow (size)
            ["/generator/STFT"] spectrum = STFT (signal, hop, window, size)
            above = Greater (spectrum, zero)
        }
    """)
    onnx.save(graph, path := tmp_path / "phase.onnx")
    form = SimpleNamespace(
        path=str(path),
        feeds=lambda value: {"signal": np.full((1, 40, 1), value)},
        output=lambda results: Output(results[0][0, :, 0, 1], 1),
    )
    (engine := engine_for("openvino")).load(form)
    assert engine.synthesize(engine.stage(-0.1)).values.all()
    assert "STFT" in engine.evidence().notes[0]
