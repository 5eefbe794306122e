"""The GPUs that a function has used through torch. Nothing here imports torch or wakes a GPU."""

import sys
from typing import Any

from bench import AllocatorPeaks, Device
from bench_torch.gpus import describe_gpu, describe_mps


class TorchGpus:
    """Asks anew each time, since a function may first use a GPU in any request."""

    def __init__(self) -> None:
        self._used: set[int] = set()

    def device(self) -> Device | None:
        if indices := self._indices():
            torch = sys.modules["torch"]
            return describe_gpu(torch, max(indices, key=torch.cuda.memory_reserved))
        return describe_mps(sys.modules["torch"]) if _mps() else None

    def synchronize(self) -> None:
        if cuda := _cuda():
            # Looking for further GPUs is left to `allocator_peaks`, which is off the clock.
            for index in self._used or self._indices():
                cuda.synchronize(index)
        elif mps := _mps():
            mps.synchronize()

    def allocator_peaks(self) -> AllocatorPeaks | None:
        if indices := self._indices():
            cuda = _cuda()
            peaks = AllocatorPeaks(
                sum(map(cuda.max_memory_allocated, indices)),
                sum(map(cuda.max_memory_reserved, indices)),
            )
            for index in indices:
                cuda.reset_peak_memory_stats(index)
            return peaks
        # MPS keeps no peaks, but its pool holds on to what a request needed.
        return AllocatorPeaks(None, mps.driver_allocated_memory()) if (mps := _mps()) else None

    def exercise(self) -> None:
        for name in [f"cuda:{index}" for index in self._indices()] or (["mps"] if _mps() else []):
            # Elementwise, since a matrix product would load a library that it may never need.
            block = sys.modules["torch"].ones(1 << 18, device=name)
            for _ in range(64):
                block.sin_()

    def _indices(self) -> list[int]:
        """Only those with memory: touching another would give the process a context there."""
        if cuda := _cuda():
            self._used |= {i for i in range(cuda.device_count()) if cuda.max_memory_reserved(i)}
        return sorted(self._used)


def _cuda() -> Any:
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    return cuda if cuda and cuda.is_initialized() else None


def _mps() -> Any:
    if sys.platform == "darwin" and (torch := sys.modules.get("torch")):
        is_used = torch.backends.mps.is_available() and torch.mps.current_allocated_memory()
        return torch.mps if is_used else None
    return None
