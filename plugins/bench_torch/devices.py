"""The devices that torch runs on: finding one, setting its switches and reading them back."""

import os
import sys
from contextlib import suppress

import torch

from bench import AllocatorPeaks, Device, Options, OptionValue, Unavailable
from bench_torch import gpus

_GET_TORCH = "from https://pytorch.org"
_TF32 = (
    "`{label}` allows TF32, which is less precise than fp32, so its speed is partly that of its "
    "precision. Add `tf32=false` to compare backends at the same precision."
)


class TorchDevice:
    """`options["library"]` says whether the vendor's kernel library is on."""

    kind: str
    name: str
    library: str | None = None
    """How the library's operators begin, as in `aten::cudnn_convolution`."""

    def __init__(self, options: Options) -> None:
        self.options = options

    def check(self) -> Device:
        raise NotImplementedError

    def configure(self) -> None:
        pass

    def adapt(self, module: torch.nn.Module) -> None:
        pass

    def settings(self) -> dict[str, OptionValue]:
        return {}

    def notes(self) -> tuple[str, ...]:
        return ()

    def library_is_on(self) -> bool:
        return True

    def versions(self) -> dict[str, str]:
        return {}

    def synchronize(self) -> None:
        pass

    def allocator_peaks(self) -> AllocatorPeaks | None:
        return None


class Cpu(TorchDevice):
    kind = name = "cpu"
    library = "mkldnn"

    def check(self) -> Device:
        if not self.options["library"] and not torch.backends.mkldnn.is_available():
            raise Unavailable("This torch has no oneDNN to turn off.", "Use `cpu`.")
        return Device("cpu", architecture=torch.backends.cpu.get_cpu_capability())

    def configure(self) -> None:
        torch.backends.mkldnn.enabled = self.options["library"]

    def library_is_on(self) -> bool:
        return bool(torch.backends.mkldnn.enabled)

    def settings(self) -> dict[str, OptionValue]:
        return {"onednn": self.library_is_on()}


class _Gpu(TorchDevice):
    """What CUDA and ROCm share: a ROCm build answers to `torch.cuda` and `backends.cudnn`."""

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.index: int = options["gpu"]
        self.name = f"cuda:{self.index}"

    def check(self) -> Device:
        self._check_build_and_driver()
        if self.index >= (count := torch.cuda.device_count()):
            raise Unavailable(f"torch sees no GPU {self.index}.", f"Set `gpu` below {count}.")
        if self.options["library"] and not torch.backends.cudnn.is_available():
            raise Unavailable(
                f"This torch was built without {self.library}.", f"Install a build {_GET_TORCH}"
            )
        return gpus.describe_gpu(torch, self.index)

    def configure(self) -> None:
        torch.cuda.set_device(self.index)
        # Assigned one by one: `cudnn.flags()` resets whatever it is not given.
        torch.backends.cudnn.enabled = self.options["library"]
        torch.backends.cudnn.benchmark = self.options["benchmark"]
        if (tf32 := self.options["tf32"]) is not None:
            # Only the older setters: after the newer ones, reading these raises.
            torch.backends.cuda.matmul.allow_tf32 = tf32
            torch.backends.cudnn.allow_tf32 = tf32
        elif not self.options["library"]:
            # Without the library a convolution is a matrix product, and follows that switch.
            torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32

    def library_is_on(self) -> bool:
        return bool(torch.backends.cudnn.enabled)

    def settings(self) -> dict[str, OptionValue]:
        return {
            str(self.library): self.library_is_on(),
            "benchmark": torch.backends.cudnn.benchmark,
            "tf32_matmul": torch.backends.cuda.matmul.allow_tf32,
            "tf32_convolution": torch.backends.cudnn.allow_tf32,
            "tunable_op": torch.cuda.tunable.is_enabled(),
        }

    def notes(self) -> tuple[str, ...]:
        settings = self.settings()
        is_allowed = settings["tf32_matmul"] or settings["tf32_convolution"]
        is_unasked = self.options["tf32"] is None and self.options["dtype"] == "fp32"
        return (_TF32,) if is_allowed and is_unasked and self._has_tf32() else ()

    def versions(self) -> dict[str, str]:
        found: dict[str, object] = {"cuda": torch.version.cuda, "rocm": torch.version.hip}
        # It raises on a mismatched library, which is a good reason to run with that turned off.
        with suppress(RuntimeError):
            found[str(self.library)] = torch.backends.cudnn.version()
        return {name: str(version) for name, version in found.items() if version}

    def synchronize(self) -> None:
        torch.cuda.synchronize(self.index)

    def allocator_peaks(self) -> AllocatorPeaks:
        cuda = torch.cuda
        peaks = AllocatorPeaks(
            cuda.max_memory_allocated(self.index), cuda.max_memory_reserved(self.index)
        )
        cuda.reset_peak_memory_stats(self.index)
        return peaks

    def _check_build_and_driver(self) -> None:
        raise NotImplementedError

    def _has_tf32(self) -> bool:
        raise NotImplementedError


class Cuda(_Gpu):
    kind = "cuda"
    library = "cudnn"

    def configure(self) -> None:
        super().configure()
        if not self.options["library"]:  # Attention does not ask `cudnn.enabled`.
            torch.backends.cuda.enable_cudnn_sdp(False)

    def settings(self) -> dict[str, OptionValue]:
        settings = super().settings() | _variables("NVIDIA_TF32_OVERRIDE")
        if settings.get("NVIDIA_TF32_OVERRIDE") == "0":  # It overrules torch's switches.
            settings |= {"tf32_matmul": False, "tf32_convolution": False}
        return settings

    def _check_build_and_driver(self) -> None:
        if torch.version.hip:
            raise Unavailable(
                f"torch {torch.__version__} is a ROCm build.",
                f"Use `rocm` or `rocm-miopen`, or for an NVIDIA GPU install a build {_GET_TORCH}",
            )
        if not torch.version.cuda:
            raise Unavailable(
                f"torch {torch.__version__} is built without CUDA.",
                f"On a machine with an NVIDIA GPU, install a CUDA build {_GET_TORCH}",
            )
        if not torch.cuda.is_available():
            raise Unavailable(
                "torch finds no NVIDIA GPU.",
                f"Check that `nvidia-smi` shows a driver for CUDA {torch.version.cuda}, and "
                "CUDA_VISIBLE_DEVICES. Start a container with `--gpus all`.",
            )

    def _has_tf32(self) -> bool:
        return bool(torch.cuda.get_device_properties(self.index).major >= 8)


class Rocm(_Gpu):
    kind = "rocm"
    library = "miopen"

    def adapt(self, module: torch.nn.Module) -> None:
        # With one layer dropout does nothing, yet MIOpen may compile a kernel for it, and fail.
        for layer in module.modules():
            if isinstance(layer, torch.nn.RNNBase) and layer.num_layers == 1:
                layer.dropout = 0.0

    def settings(self) -> dict[str, OptionValue]:
        settings = super().settings()
        if self.library_is_on():
            miopen = getattr(torch.backends, "miopen", None)  # Absent before torch 2.9.
            settings["miopen_immediate"] = bool(getattr(miopen, "immediate", False))
            settings |= _variables("MIOPEN_")
        return settings

    def _check_build_and_driver(self) -> None:
        if not torch.version.hip:
            build = "a CUDA build" if torch.version.cuda else "built without ROCm"
            raise Unavailable(
                f"torch {torch.__version__} is {build}.",
                f"On a machine with an AMD GPU, install a ROCm build {_GET_TORCH}",
            )
        if not torch.cuda.is_available():
            raise Unavailable(
                "torch finds no AMD GPU.",
                "Check that `rocminfo` lists it, that you are in the `render` and `video` groups, "
                "and HIP_VISIBLE_DEVICES. Start a container with "
                "`--device=/dev/kfd --device=/dev/dri`.",
            )

    def _has_tf32(self) -> bool:
        return gpus.describe_gpu(torch, self.index).architecture.startswith(("gfx94", "gfx95"))


class Mps(TorchDevice):
    kind = name = "mps"

    def check(self) -> Device:
        if not torch.backends.mps.is_available():
            needs = "macOS 14 or later" if sys.platform == "darwin" else "a Mac"
            raise Unavailable("torch finds no Apple GPU.", f"It needs {needs} with Apple silicon.")
        return gpus.describe_mps(torch)

    def settings(self) -> dict[str, OptionValue]:
        falls_back = os.environ.get("PYTORCH_ENABLE_MPS_FALLBACK", "0") != "0"
        return {"cpu_fallback": falls_back, **_variables("PYTORCH_MPS_")}

    def synchronize(self) -> None:
        torch.mps.synchronize()

    def allocator_peaks(self) -> AllocatorPeaks:
        # MPS keeps no peaks, but its pool holds on to what a request needed.
        return AllocatorPeaks(None, torch.mps.driver_allocated_memory())


def device_for(options: Options) -> TorchDevice:
    """`gpu` is whichever kind torch was built for, and `auto` is that if there is one."""
    gpu = Rocm if torch.version.hip else Cuda
    if options["device"] == "auto":
        return gpu(options) if torch.cuda.is_available() else Cpu(options)
    kinds = {kind.kind: kind for kind in (Cpu, Cuda, Rocm, Mps)} | {"gpu": gpu}
    return kinds[options["device"]](options)


def _variables(prefix: str) -> dict[str, OptionValue]:
    # The cache folders are the runner's doing, and differ from process to process.
    return {
        name: value
        for name, value in os.environ.items()
        if name.startswith(prefix) and not name.endswith(("_PATH", "_DIR"))
    }
