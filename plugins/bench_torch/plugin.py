from collections.abc import Iterator, Mapping
from pathlib import Path

from bench import BackendSpec, Candidate, Option, Route, caches, hookimpl
from bench.forms import STAGES, STEP_DECODER, TORCH_MODULE

_DTYPE = Option(
    "dtype",
    str,
    "fp32",
    "precision: by autocast, or a step decoder's weights",
    choices=("fp32", "fp16", "bf16"),
)
_GPU_OPTIONS = (
    _DTYPE,
    Option("tf32", bool, None, "allow TF32 everywhere or nowhere; unset is torch's default"),
    Option("benchmark", bool, False, "cudnn.benchmark: search exhaustively for each new shape"),
    Option("gpu", int, 0, "which of the visible GPUs", minimum=0),
)
_BUCKETS = Option(
    "buckets",
    str,
    None,
    "frame counts to pad to, like 128/256; unset is the model's",
    executes=False,
)
_KERNELS = Option(
    "kernels",
    str,
    None,
    "for a rewritten model or a compiled step on a CPU; unset is the fastest that applies",
    choices=("plain", "packed", "spectral", "native"),
)
_HEAP = Option(
    "heap",
    str,
    None,
    "retain keeps freed host memory for reuse; unset, only the rewritten model does",
    choices=("system", "retain"),
)
_EAGER_OPTIONS = (
    Option(
        "shapes",
        str,
        "stock",
        "the stock model, or the rewritten one at its true length or padded",
        choices=("stock", "exact", "bucketed"),
    ),
    _BUCKETS,
    Option(
        "norm",
        str,
        "library",
        "native keeps instance norm from cuDNN and MIOpen, as the rewritten model always does",
        choices=("library", "native"),
    ),
)
_LIBRARY = Option("library", bool, True, "oneDNN, cuDNN or MIOpen")
_COMPILE_OPTIONS = (
    Option("device", str, "auto", "auto takes a GPU if any", ("auto", "cpu", "cuda", "rocm")),
    Option(
        "mode",
        str,
        "default",
        "torch.compile's mode",
        choices=("default", "reduce-overhead", "max-autotune", "max-autotune-no-cudagraphs"),
    ),
    Option(
        "shapes",
        str,
        "dynamic",
        "one graph for all lengths, for each length, or for each bucket",
        choices=("dynamic", "static", "bucketed"),
    ),
    Option(
        "scope",
        str,
        None,
        "what is compiled; unset is blocks on a CPU and stages on a GPU",
        choices=("blocks", "stages", "model"),
    ),
    Option("recompile_limit", int, 256, "graphs for one function; torch's own is 8", minimum=1),
)

_CACHES = {"cuda": (*caches.TORCH, *caches.CUDA), "rocm": (*caches.TORCH, *caches.ROCM)}
_ANY_GPUS_CACHES = (*caches.TORCH, *caches.CUDA, *caches.ROCM)

# Containers export these, and would otherwise decide what `rocm-miopen` means.
_STOCK_MIOPEN: dict[str, str | None] = dict.fromkeys(("MIOPEN_FIND_MODE", "MIOPEN_FIND_ENFORCE"))
_NO_REMOTE_CACHES = {
    f"TORCHINDUCTOR_{name}_REMOTE_CACHE": "0" for name in ("FX_GRAPH", "AUTOGRAD", "AUTOTUNE")
}
_GET_TORCH = "Run `pip install torch`."


def _eager(
    name: str,
    summary: str,
    device: str,
    *,
    library: bool = True,
    environment: Mapping[str, str | None] | None = None,
) -> BackendSpec:
    own = {"cpu": (_DTYPE, _KERNELS, _HEAP), "mps": (_DTYPE,)}.get(device, _GPU_OPTIONS)
    return BackendSpec(
        name=name,
        summary=summary,
        form=TORCH_MODULE,
        engine="bench_torch.eager:EagerEngine",
        routes=[
            Route(STAGES, "bench_torch.staged:StagedEngine", {"shapes": ("exact", "bucketed")}),
            Route(STEP_DECODER, "bench_torch.decoder:DecoderEngine"),
        ],
        options=(*own, *_EAGER_OPTIONS),
        fixed={"device": device, "library": library},
        environment=environment or {},
        caches=_CACHES.get(device, ()),
        packages=("torch",),
        install=_GET_TORCH,
        default=True,
        quick=library or device == "rocm",
        reference=name == "cpu",
        device_kind=device,
    )


def _compile() -> BackendSpec:
    whole = "bench_torch.compiled:CompiledModel"
    return BackendSpec(
        name="compile",
        summary="torch.compile, on the CPU or a GPU",
        form=STAGES,
        engine="bench_torch.compiled:CompiledStages",
        routes=[
            Route(STAGES, "bench_torch.compiled:CompiledStages", {"scope": ("blocks", "stages")}),
            Route(TORCH_MODULE, whole, {"scope": ("model",)}),
            Route(STEP_DECODER, "bench_torch.compiled:CompiledDecoder"),
            Route(TORCH_MODULE, whole),
        ],
        options=(*_COMPILE_OPTIONS, _BUCKETS, _KERNELS, _HEAP, _LIBRARY, *_GPU_OPTIONS),
        environment=_STOCK_MIOPEN | _NO_REMOTE_CACHES,
        caches=(*_ANY_GPUS_CACHES, *caches.INDUCTOR),
        packages=("torch", "triton", "pytorch-triton-rocm", "triton-rocm"),
        install=_GET_TORCH,
    )


def _cudagraph() -> BackendSpec:
    return BackendSpec(
        name="cudagraph",
        summary="CUDA graphs, on an NVIDIA or AMD GPU",
        form=STAGES,
        engine="bench_torch.cudagraph:GraphEngine",
        routes=[Route(STEP_DECODER, "bench_torch.cudagraph:GraphDecoder")],
        options=(_BUCKETS, _LIBRARY, *_GPU_OPTIONS),
        fixed={"device": "gpu", "shapes": "bucketed"},
        environment=_STOCK_MIOPEN,
        caches=_ANY_GPUS_CACHES,
        packages=("torch",),
        install=_GET_TORCH,
    )


@hookimpl
def bench_backends() -> list[BackendSpec]:
    no_cpu_fallback = {"PYTORCH_ENABLE_MPS_FALLBACK": None}
    fast_find = _STOCK_MIOPEN | {"MIOPEN_FIND_MODE": "2"}
    return [
        _eager("cpu", "eager PyTorch on the CPU", "cpu"),
        _eager("cpu-no-onednn", "the CPU with oneDNN off", "cpu", library=False),
        _eager("cuda", "eager PyTorch on an NVIDIA GPU", "cuda"),
        _eager("cuda-no-cudnn", "NVIDIA with cuDNN off", "cuda", library=False),
        _eager("mps", "eager PyTorch on an Apple GPU", "mps", environment=no_cpu_fallback),
        _eager("rocm", "AMD with MIOpen off", "rocm", library=False, environment=_STOCK_MIOPEN),
        _eager("rocm-miopen", "AMD with MIOpen on", "rocm", environment=_STOCK_MIOPEN),
        _eager("rocm-miopen-fast", "AMD with MIOpen in find mode 2", "rocm", environment=fast_find),
        _compile(),
        _cudagraph(),
    ]


@hookimpl
def bench_candidates(threads: int) -> Iterator[Candidate]:
    yield from (Candidate(name, is_stock=True) for name in ("cuda", "rocm-miopen", "mps", "cpu"))
    rewritten = {"shapes": "exact"}
    yield Candidate("cpu", rewritten, default=True)
    if threads >= 4:  # Short sentences may not keep them all busy.
        yield Candidate("cpu", rewritten | {"threads": str(threads // 2)})
    if _cpu_has_bf16():
        yield Candidate("cpu", rewritten | {"dtype": "bf16"})
    yield Candidate("cuda-no-cudnn")
    for gpu in ("cuda", "rocm-miopen-fast", "mps"):
        yield Candidate(gpu, {"shapes": "bucketed"})
        yield Candidate(gpu, {"shapes": "bucketed", "dtype": "fp16"})
    yield from (Candidate("rocm", rewritten), Candidate("rocm-miopen-fast", {"norm": "native"}))
    yield from (Candidate("cudagraph"), Candidate("cudagraph", {"dtype": "fp16"}))
    yield from (Candidate("cudagraph", {"library": "false"}), Candidate("compile"))


def _cpu_has_bf16() -> bool:
    """Without the instructions, torch emulates it slowly. Only Linux lists them."""
    described = Path("/proc/cpuinfo")
    return described.exists() and "bf16" in described.read_text()
