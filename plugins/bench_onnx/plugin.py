from collections.abc import Iterator
from dataclasses import replace

from bench import BackendSpec, Candidate, DiskCache, ExportSpec, Option, Route, caches, hookimpl
from bench.forms import ONNX_FILE, ONNX_FILE_OPTIONS, STAGES

_OPTIONS = (
    *ONNX_FILE_OPTIONS,
    Option("export", bool, False, "export the model's stages, and run that"),
    Option("arena", bool, True, "the CPU memory arena"),
    Option("arena_growth", str, None, "how a GPU arena grows", choices=("double", "exact")),
    Option("memory_pattern", bool, True, "plan memory from earlier requests of the same shape"),
    Option(
        "conv_search",
        str,
        None,
        "cuDNN's convolution search; unset is exhaustive",
        choices=("exhaustive", "heuristic", "default"),
    ),
    Option("spin", bool, True, "let idle threads spin"),
    Option("gpu", int, 0, "which of the visible GPUs", minimum=0),
)

_MIGRAPHX_SWITCHES = (
    *(f"ORT_MIGRAPHX_{precision}_ENABLE" for precision in ("FP16", "BF16", "FP8", "INT8")),
    "ORT_MIGRAPHX_EXHAUSTIVE_TUNE",
)

_EXPORT = ExportSpec(
    exporter="bench_onnx.export.exporter:OnnxExporter",
    packages=("torch", "onnx"),
    install="Run `pip install torch onnx`, or export elsewhere with `export_env`.",
)

_ONNX = BackendSpec(
    name="onnx",
    summary="ONNX Runtime, on the CPU unless `provider` says otherwise",
    form=ONNX_FILE,
    engine="bench_onnx.engine:OnnxEngine",
    options=(
        Option("provider", str, "cpu", "cpu, cuda, migraphx or any installed", executes=False),
        *_OPTIONS,
    ),
    caches=(*caches.CUDA, *caches.ROCM, DiskCache("ORT_MIGRAPHX_MODEL_CACHE_PATH")),
    # Exported, these would change the precision or the kernels behind the evidence's back.
    environment=dict.fromkeys((*_MIGRAPHX_SWITCHES, "NVIDIA_TF32_OVERRIDE")),
    packages=("onnxruntime", "onnxruntime-gpu", "onnxruntime-migraphx"),
    install="Run `pip install onnxruntime` (for NVIDIA, `onnxruntime-gpu`).",
    default=True,
    reference=True,
    routes=[Route(STAGES, "bench_onnx.exported:ExportedOnnxEngine", {"export": (True,)}, _EXPORT)],
)


@hookimpl
def bench_backends() -> list[BackendSpec]:
    on_gpus = [
        replace(
            _ONNX,
            name=f"onnx-{provider}",
            summary=f"ONNX Runtime on an {vendor} GPU",
            options=_OPTIONS,
            fixed={"provider": provider},
            reference=False,
            device_kind=kind,
        )
        for provider, vendor, kind in (("cuda", "NVIDIA", "cuda"), ("migraphx", "AMD", "rocm"))
    ]
    return [_ONNX, *on_gpus]


@hookimpl
def bench_candidates(threads: int) -> Iterator[Candidate]:
    yield Candidate("onnx", {"export": "true"})
    yield Candidate("onnx", {"arena": "false"})
    yield Candidate("onnx", {"precision": "int8"})
    if threads >= 4:
        yield Candidate("onnx", {"threads": str(threads // 2)})
    yield Candidate("onnx-cuda", {"conv_search": "heuristic"})
