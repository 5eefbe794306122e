"""Speaks to a backend's engine in its worker."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np

from bench._api.cache import Cache
from bench._api.engine import Device, EngineContext, Span
from bench._api.output import Output, Steps
from bench._runner.measure.context import ReadyVariant
from bench._runner.process.faults import WorkerFault
from bench._runner.process.worker import Caller, Worker
from bench._worker.generator import LevelPlan, Played
from bench._worker.measuring import DTYPES, EvidenceReply, Measurer, Spoken, Timing

_P = ParamSpec("_P")
_S = TypeVar("_S", bound=Spoken)


class EngineClient:
    def __init__(
        self,
        worker: Worker,
        ready: ReadyVariant,
        timeout_s: float,
        watch: Callable[[], object] = lambda: None,
    ) -> None:
        self.worker = worker
        self._ready = ready
        self._timeout_s = timeout_s
        # By now, bad input is one variant's failure and not the run's.
        self._call = Caller(worker, timeout_s, watch, blames_input=False)
        # For work that is not the model's own, and must not count against the memory limit.
        self._unwatched = Caller(worker, timeout_s, blames_input=False)

    def import_code(self) -> Timing:
        return self._call(Measurer.import_code, self._ready.variant.spec.engine, self._ready.form)

    def load(self) -> Timing:
        variant, exported = self._ready.variant, self._ready.exported
        folder = str(exported.folder) if exported else None
        context = EngineContext(variant.options, variant.threads, folder)
        timing = self._call(Measurer.load, context, self._ready.artifact)
        if own := variant.own_model:  # Off the clock: it checks the files, as no server would.
            cache = Cache.default().root
            self._call(Measurer.take_text, own.spec.model, own.options, cache, own.language)
        return timing

    def check(self) -> Device:
        return self._unwatched(Measurer.check)

    def warm_up(self) -> Timing:
        return self._call(Measurer.warm_up)

    def synthesize(self, parts: list[Any]) -> tuple[Spoken, Output]:
        return self.speak_by(Measurer.synthesize, parts)

    def speak_by(
        self, method: Callable[Concatenate[Any, _P], _S], *args: _P.args, **kwargs: _P.kwargs
    ) -> tuple[_S, Output]:
        spoken = self._call(method, *args, **kwargs)
        if not 0 < spoken.rate < 1e9:
            raise WorkerFault("failed", f"Its output has a rate of {spoken.rate}.")
        values = np.frombuffer(spoken.payload, dtype=DTYPES[spoken.kind])
        return spoken, Output(values, spoken.rate, spoken.kind)

    def under_load(self, plan: LevelPlan, inputs: list[list[Any]], folder: Path) -> Played:
        call = replace(self._call, timeout_s=plan.seconds + plan.drain_s + self._timeout_s)
        return call(Measurer.under_load, plan, inputs, folder)

    def follow(self, model_input: Any, teacher: Steps | None, target: Path) -> None:
        """Have the worker write its output, with its logits, to `target`."""
        tokens = teacher.tokens.tolist() if teacher else None
        self._unwatched(Measurer.follow, model_input, tokens, target)

    def profile(self, model_inputs: list[Any]) -> list[Span]:
        return self._call(Measurer.profile, model_inputs)

    def seed(self, seed: int) -> None:
        self._call(Measurer.seed, seed)

    def exercise(self, seconds: float) -> None:
        self._call(Measurer.exercise, seconds)

    def settle(self, quiet_cores: float, limit_s: float) -> float:
        call = Caller(self.worker, self._timeout_s + limit_s)
        return call(Measurer.settle, quiet_cores, limit_s)

    def evidence(self, audit_input: Any = None) -> EvidenceReply:
        return self._unwatched(Measurer.evidence, audit_input)
