"""The `cudagraph` backend: a CUDA or HIP graph for each stage and bucket."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

import torch
from torch import Tensor

from bench import Evidence
from bench.forms import StagesForm
from bench_torch.driver import Values
from bench_torch.replays import Capture, Recording, Replays
from bench_torch.staged import StagedEngine

_WARM_UP_RUNS = 2
_AUDIT_SHORTFALL = 3


class CudaCapture:
    """Captures into one pool, which is safe since outputs are copied before the next replay."""

    def __init__(self) -> None:
        self._pool = torch.cuda.graph_pool_handle()
        self._stream = torch.cuda.Stream()

    def __call__(self, work: Callable[[], Sequence[Tensor]]) -> Recording:
        # Libraries choose kernels and set up workspaces on first use, which cannot be captured.
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            for _ in range(_WARM_UP_RUNS):
                work()
        torch.cuda.current_stream().wait_stream(self._stream)
        torch.cuda.synchronize()
        torch.cuda.empty_cache()
        before = torch.cuda.memory_reserved()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool=self._pool, stream=self._stream):
            outputs = work()
        return Recording(graph.replay, outputs, max(0, torch.cuda.memory_reserved() - before))


class GraphEngine(StagedEngine):
    make_capture: Callable[[], Capture] = CudaCapture

    def load(self, form: StagesForm) -> None:
        super().load(form)
        self._direct = replace(self._driver)
        self._replays = Replays(self._direct.run_stage, self.make_capture(), self._device.name)
        self._driver.run_stage = self._replays

    def counts(self) -> Mapping[str, float]:
        replays = self._replays
        return {
            "captures": replays.captures,
            "capture_ms": replays.capture_ms,
            "capture_MiB": replays.held_bytes / 2**20,
        }

    def evidence(self) -> Evidence:
        evidence, replays = super().evidence(), self._replays
        stale = replays.stale_replays()
        fallback = f"{stale} of {replays.replays} replays did not read their new input."
        return replace(
            evidence,
            details=evidence.details | {"graphs": replays.captures, "replays": replays.replays},
            fallback=fallback if stale else evidence.fallback,
        )

    def audit(self, request: Values) -> Evidence:
        """Hold every graph against a direct run, on tokens and a length that it has not met."""
        unmet = {**request, "input_ids": request["input_ids"].flip(1)}
        checking = replace(self._driver, run_stage=self._replays.checked)
        with torch.no_grad(), self._precision():
            checking.rehearse(unmet, short_by=_AUDIT_SHORTFALL)
        return super().audit(request)

    def _operator_calls(self, request: Values) -> Counter[str]:
        # A replay names no operators. These are the ones that were captured.
        replaying, self._driver = self._driver, self._direct
        try:
            return super()._operator_calls(request)
        finally:
            self._driver = replaying

    def _precision(self, *, keep_casts: bool = False) -> AbstractContextManager[object]:
        # A cast weight that autocast keeps would be freed while a graph still reads it.
        return super()._precision(keep_casts=keep_casts)
