from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import bench_onnx
from bench import InputError, Output, Unavailable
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
    [("npu.7", Unavailable, "finds no NPU"), ("auto", InputError, "no device")],
)
def test_a_device_that_is_absent_or_left_open_is_refused(device, error, says):
    with pytest.raises(error, match=says):
        engine_for(f"openvino[device={device}]").check()
