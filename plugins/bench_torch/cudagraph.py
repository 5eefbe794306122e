"""The `cudagraph` backend: a CUDA or HIP graph for each stage and bucket, or decoding step."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor

from bench import Evidence, Unavailable
from bench.forms import Stage, StagesForm, StepDecoderForm
from bench_torch.decoder import DecoderEngine
from bench_torch.driver import RunStage, Values
from bench_torch.engine import TorchEngine
from bench_torch.replays import Capture, Recording, Replays, Work
from bench_torch.staged import StagedEngine

_WARM_UP_RUNS = 2
_AUDIT_SHORTFALL = 3
_Replay = Callable[[str, Work, Sequence[Tensor]], list[Tensor]]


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


class _Replaying(TorchEngine):
    make_capture: Callable[[], Capture] = CudaCapture

    @cached_property
    def _replays(self) -> Replays:
        return Replays(self.make_capture())

    def counts(self) -> Mapping[str, float]:
        replays = self._replays
        return {
            **super().counts(),
            "captures": replays.captures,
            "capture_ms": replays.capture_ms,
            "capture_MiB": replays.held_bytes / 2**20,
        }

    def evidence(self) -> Evidence:
        evidence, replays = super().evidence(), self._replays
        counted = {"graphs": replays.captures, "replays": replays.replays}
        return replace(evidence, details=evidence.details | counted)


def replaying(run_stage: RunStage, replay: _Replay) -> RunStage:
    def replay_stage(stage: Stage, inputs: Sequence[Tensor], length: Tensor | None) -> list[Tensor]:
        assert length is not None, "only padded stages have few enough shapes"
        return replay(stage.name, lambda v: run_stage(stage, v[:-1], v[-1]), [*inputs, length])

    return replay_stage


class GraphEngine(_Replaying, StagedEngine):
    def load(self, form: StagesForm) -> None:
        super().load(form)
        self._direct = replace(self._driver)
        self._driver.run_stage = replaying(self._direct.run_stage, self._replays.run)

    def audit(self, request: Values) -> Evidence:
        """Hold every graph against a direct run, on tokens and a length that it has not met."""
        unmet = {**request, "input_ids": request["input_ids"].flip(1)}
        checking = replace(
            self._driver, run_stage=replaying(self._direct.run_stage, self._replays.check)
        )
        with torch.no_grad(), self._precision():
            checking.rehearse(unmet, short_by=_AUDIT_SHORTFALL)
        return super().audit(request)

    def _operator_calls(self, request: Values) -> Counter[str]:
        # A replay names no operators. These are the ones that were captured.
        usual, self._driver = self._driver, self._direct
        try:
            return super()._operator_calls(request)
        finally:
            self._driver = usual

    def _precision(self, *, keep_casts: bool = False) -> AbstractContextManager[object]:
        # A cast weight that autocast keeps would be freed while a graph still reads it.
        return super()._precision(keep_casts=keep_casts)


class GraphDecoder(_Replaying, DecoderEngine):
    """Each step is one replay. The prefill and the sampling stay outside the graph."""

    def load(self, form: StepDecoderForm) -> None:
        if not form.has_static_cache:
            raise Unavailable("A graph cannot replay a cache that moves.", "Use a static cache.")
        super().load(form)
        self._step = partial(self._replayed, self._replays.run)

    def warm_up(self) -> None:
        self._rehearse()

    def audit(self, request: Any) -> Evidence:
        """Hold every graph against a direct run."""
        with self._stepping_by(partial(self._replayed, self._replays.check)):
            self._finish_early(request)
            self._rehearse()
        with self._stepping_by(self._form.step):  # A replay names no operators.
            return super().audit(request)

    def _replayed(self, replay: _Replay, *inputs: Tensor) -> Tensor:
        return replay("step", lambda values: [self._form.step(*values)], inputs)[0]

    @contextmanager
    def _stepping_by(self, step: Callable[..., Tensor]) -> Iterator[None]:
        usual, self._step = self._step, step
        try:
            yield
        finally:
            self._step = usual
