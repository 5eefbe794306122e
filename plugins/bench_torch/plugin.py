import sys
from collections.abc import Mapping

from bench import BackendSpec, DiskCache, Option, hookimpl
from bench.forms import TORCH_MODULE

_DTYPE = Option("dtype", str, "fp32", "precision, by autocast", choices=("fp32", "fp16", "bf16"))
_GPU_OPTIONS = (
    _DTYPE,
    Option("tf32", bool, None, "allow TF32 everywhere or nowhere; unset is torch's default"),
    Option("benchmark", bool, False, "cudnn.benchmark: search exhaustively for each new shape"),
    Option("gpu", int, 0, "which of the visible GPUs", minimum=0),
)

_TORCH_CACHES = (
    DiskCache("PYTORCH_KERNEL_CACHE_PATH", "~/.cache/torch/kernels"),
    DiskCache("PYTORCH_TUNABLEOP_FILENAME", is_file=True),
)
_CUDA_CACHES = (*_TORCH_CACHES, DiskCache("CUDA_CACHE_PATH", "~/.nv/ComputeCache"))
_ON_WINDOWS = sys.platform == "win32"
_ROCM_CACHES = (
    *_TORCH_CACHES,
    DiskCache("MIOPEN_USER_DB_PATH", "~/.miopen/db" if _ON_WINDOWS else "~/.config/miopen"),
    # By default MIOpen keeps a folder for each version; a custom folder is used as it is.
    DiskCache(
        "MIOPEN_CUSTOM_CACHE_DIR", "~/.miopen/cache/*" if _ON_WINDOWS else "~/.cache/miopen/*"
    ),
    DiskCache("AMD_COMGR_CACHE_DIR", "~/.cache/comgr*"),
    DiskCache("ROCFFT_RTC_CACHE_PATH", is_file=True),
)

# Containers export these, and would otherwise decide what `rocm-miopen` means.
_STOCK_MIOPEN: dict[str, str | None] = dict.fromkeys(("MIOPEN_FIND_MODE", "MIOPEN_FIND_ENFORCE"))


def _eager(
    name: str,
    summary: str,
    device: str,
    *,
    library: bool = True,
    environment: Mapping[str, str | None] | None = None,
) -> BackendSpec:
    return BackendSpec(
        name=name,
        summary=summary,
        form=TORCH_MODULE,
        engine="bench_torch.eager:EagerEngine",
        options=_GPU_OPTIONS if device in ("cuda", "rocm") else (_DTYPE,),
        fixed={"device": device, "library": library},
        environment=environment or {},
        caches={"cuda": _CUDA_CACHES, "rocm": _ROCM_CACHES}.get(device, ()),
        packages=("torch",),
        install="Run `pip install torch`.",
        default=True,
        quick=library or device == "rocm",
        reference=name == "cpu",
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
    ]
