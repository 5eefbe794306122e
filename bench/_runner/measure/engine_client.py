"""Speaks to a backend's engine in its worker."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from bench._api.engine import AllocatorPeaks, EngineContext, Evidence, Span
from bench._api.errors import InputError
from bench._api.model import Artifact
from bench._api.output import Output, Steps
from bench._plan.variants import Variant
from bench._runner.prepare.export import exported_folder
from bench._runner.process.worker import Worker, WorkerFault
from bench._worker.protocol import Message


class RequestFault(WorkerFault):
    """A request failed, and the worker can take another."""

    def __init__(self, kind: str, reason: str) -> None:
        super().__init__("failed", reason)
        self.kind = kind


@dataclass(frozen=True)
class Timing:
    ms: float
    allocator: AllocatorPeaks | None = None
    chunks_ms: tuple[float, ...] = ()
    counts: dict[str, float] = field(default_factory=dict)
    prefill_ms: float | None = None
    steps: int | None = None
    child_peak: int | None = None


@dataclass(frozen=True)
class EvidenceReply:
    evidence: Evidence
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class EngineClient:
    worker: Worker
    variant: Variant
    timeout_s: float
    watch: Callable[[], object] = lambda: None

    def import_code(self, form: str) -> Timing:
        return _timing(self._call("import_code", engine=self.variant.spec.engine, form=form))

    def load(self, artifact: Artifact) -> Timing:
        variant = self.variant
        context = EngineContext(variant.options, variant.threads, exported_folder(artifact))
        return _timing(self._call("load", context=asdict(context), artifact=asdict(artifact)))

    def warm_up(self) -> Timing:
        return _timing(self._call("warm_up"))

    def synthesize(self, *parts: Any) -> tuple[Timing, Output]:
        reply = self._call("synthesize", parts=parts)
        result = reply.fields["result"]
        if "miss" in result:
            raise RequestFault(result["miss"], result["reason"])
        if not 0 < result["rate"] < 1e9:
            raise WorkerFault("failed", f"Its output has a rate of {result['rate']}.")
        values = np.frombuffer(reply.payload, dtype=result["dtype"])
        return _timing(reply), Output(values, result["rate"], result["kind"])

    def follow(self, model_input: Any, teacher: Steps | None, target: Path) -> None:
        """Have the worker write its output, with its logits, to `target`. Memory is not watched."""
        tokens = teacher.tokens.tolist() if teacher else None
        args = {"model_input": model_input, "tokens": tokens, "target": str(target.absolute())}
        self.worker.ask("engine.follow", self.timeout_s, **args)

    def profile(self, model_inputs: list[Any]) -> list[Span]:
        reply = self._call("profile", model_inputs=model_inputs)
        return msgspec.convert(reply.fields["result"], list[Span])

    def seed(self, seed: int) -> None:
        self._call("seed", seed=seed)

    def exercise(self, seconds: float) -> None:
        self._call("exercise", seconds=seconds)

    def settle(self, quiet_cores: float, limit_s: float) -> float:
        args = {"quiet_cores": quiet_cores, "limit_s": limit_s}
        return float(self.worker.ask("engine.settle", self.timeout_s + limit_s, **args))

    def evidence(self, audit_input: Any = None) -> EvidenceReply:
        # Unwatched: an audit's profiler must not count against the memory limit.
        result = self.worker.ask("engine.evidence", self.timeout_s, audit_input=audit_input)
        try:
            return msgspec.convert(result, EvidenceReply)
        except msgspec.ValidationError as error:
            raise WorkerFault("failed", f"Its evidence is malformed: {error}.") from error

    def _call(self, operation: str, **args: Any) -> Message:
        try:
            return self.worker.call(f"engine.{operation}", args, self.timeout_s, watch=self.watch)
        except InputError as error:  # By now it is one variant's failure, not the run's.
            raise WorkerFault("failed", error.cause, error.remedy) from error


def _timing(reply: Message) -> Timing:
    return msgspec.convert(reply.fields["result"], Timing)
