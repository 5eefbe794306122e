from bench import BackendSpec, Candidate, Option, caches, hookimpl
from bench.forms import ONNX_FILE, ONNX_FILE_OPTIONS


@hookimpl
def bench_backends() -> list[BackendSpec]:
    return [
        BackendSpec(
            name="openvino",
            summary="OpenVINO, on a CPU or on Intel's GPU",
            form=ONNX_FILE,
            engine="bench_openvino.engine:OpenVinoEngine",
            options=(
                *ONNX_FILE_OPTIONS,
                Option("device", str, "cpu", "cpu, gpu or gpu.1", executes=False),
                Option("dtype", str, "fp32", "what it computes in", ("fp32", "fp16", "bf16")),
            ),
            caches=caches.INTEL,
            packages=("openvino",),
            install="Run `pip install openvino`.",
        )
    ]


@hookimpl
def bench_candidates() -> list[Candidate]:
    return [
        Candidate("openvino"),
        Candidate("openvino", {"dtype": "bf16"}),
        Candidate("openvino", {"device": "gpu"}),
        Candidate("openvino", {"device": "gpu", "dtype": "fp16"}),
    ]
