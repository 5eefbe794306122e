"""The clock. Every time in a record is taken here."""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from bench._api.engine import Engine, EngineContext
from bench._api.errors import RequestFailed
from bench._api.model import Artifact
from bench._api.output import Decoded, Deferred, Output
from bench._worker.protocol import Message

# Two scheduler ticks, at which other threads' CPU time is brought up to date.
_IDLE_WINDOW_S = 0.05 if sys.platform == "win32" else 0.02
_MAX_WARNINGS = 20


class Measurer:
    _engine_class: Callable[[EngineContext], Engine]
    _make_form: Callable[[Artifact], Any]
    _engine: Engine

    def __init__(self) -> None:
        self._warnings: list[str] = []
        self._counts: dict[str, float] = {}

    def import_code(self, engine: str, form: str) -> dict[str, Any]:
        self._keep_warnings()
        start = time.perf_counter_ns()
        self._engine_class, self._make_form = resolve_name(engine), resolve_name(form)
        return {"ms": _ms_since(start)}

    def load(self, context: dict[str, Any], artifact: Any) -> dict[str, Any]:
        start = time.perf_counter_ns()
        self._engine = self._engine_class(EngineContext(**context))
        self._engine.configure()
        self._engine.load(self._make_form(Artifact(**artifact)))
        return self._stop(start)

    def warm_up(self) -> dict[str, Any]:
        start = time.perf_counter_ns()
        self._engine.warm_up()
        return self._stop(start)

    def synthesize(self, parts: list[Any]) -> Message:
        try:
            return self._speak([self._engine.stage(part) for part in parts])
        except RequestFailed as error:
            return Message({"result": {"miss": error.kind, "reason": str(error)}})

    def _speak(self, requests: list[Any]) -> Message:
        engine = self._engine
        chunks: list[Output] = []
        chunks_ms: list[float] = []
        decoding: dict[str, float] = {}
        engine.synchronize()
        start = time.perf_counter_ns()
        produced = engine.synthesize(requests[0]) if len(requests) == 1 else self._in_turn(requests)
        if isinstance(produced, Deferred):
            return _with_output(self._stop(start), [produced.convert()])
        if not isinstance(produced, Output):
            for chunk in produced:
                if isinstance(chunk, Decoded):
                    decoding.setdefault("prefill_ms", _ms_since(start))
                    decoding["steps"] = decoding.get("steps", 0) + chunk.steps
                    continue
                chunks_ms.append(_ms_since(start))
                # The engine may write its next chunk into the same buffer.
                chunks.append(Output(chunk.values.copy(), chunk.rate, chunk.kind))
        timing = self._stop(start) | {"chunks_ms": chunks_ms, **decoding}
        return _with_output(timing, [produced] if isinstance(produced, Output) else chunks)

    def _in_turn(self, requests: list[Any]) -> Iterator[Output | Decoded]:
        for request in requests:
            produced = self._engine.synthesize(request)
            if isinstance(produced, Deferred):
                produced = produced.convert()
            if isinstance(produced, Output):
                self._engine.synchronize()
                yield produced
            else:
                yield from produced

    def follow(self, model_input: Any, tokens: list[list[int]] | None, target: str) -> None:
        from bench._worker.output_files import save_output  # NumPy is the backend's to import.

        save_output(self._engine.follow(self._engine.stage(model_input), tokens), Path(target))

    def seed(self, seed: int) -> None:
        self._engine.seed(seed)

    def exercise(self, seconds: float) -> None:
        self._engine.exercise()  # Its first call may only compile, and wake nothing.
        deadline = time.perf_counter() + seconds
        while time.perf_counter() < deadline:
            self._engine.exercise()
            self._engine.synchronize()
        self._engine.allocator_peaks()  # They are not the model's.

    def settle(self, quiet_cores: float, limit_s: float) -> float:
        """Wait until this process's threads are quiet. Return the cores that they still use."""
        deadline = time.perf_counter() + limit_s
        while True:
            wall, cpu = time.perf_counter(), time.process_time()
            time.sleep(_IDLE_WINDOW_S)
            cores = (time.process_time() - cpu) / (time.perf_counter() - wall)
            if cores < quiet_cores or time.perf_counter() > deadline:
                return cores

    def evidence(self, audit_input: Any = None) -> dict[str, Any]:
        engine = self._engine
        found = (
            engine.evidence() if audit_input is None else engine.audit(engine.stage(audit_input))
        )
        return {"evidence": asdict(found), "warnings": self._warnings}

    def profile(self, model_inputs: list[Any]) -> list[dict[str, Any]]:
        requests = [self._engine.stage(model_input) for model_input in model_inputs]
        return [vars(span) for span in self._engine.profile(requests)]

    def _stop(self, start: int) -> dict[str, Any]:
        self._engine.synchronize()
        ms = _ms_since(start)
        peaks = self._engine.allocator_peaks()
        before, self._counts = self._counts, dict(self._engine.counts())
        risen = {name: total - before.get(name, 0) for name, total in self._counts.items()}
        counts = {name: round(count, 3) for name, count in risen.items() if count > 0}
        memory = {"allocator": peaks and asdict(peaks), "child_peak": self._engine.child_peak()}
        return {"ms": ms, "counts": counts, **memory}

    def _keep_warnings(self) -> None:
        # A runtime may announce a change of kernels in a warning and nowhere else.
        show = warnings.showwarning

        def keep(message: Warning | str, *where: Any, **named: Any) -> None:
            text = str(message)
            if text not in self._warnings and len(self._warnings) < _MAX_WARNINGS:
                self._warnings.append(text)
            show(message, *where, **named)

        warnings.showwarning = keep


def _ms_since(start: int) -> float:
    return max(time.perf_counter_ns() - start, 1) / 1e6


def _with_output(timing: dict[str, Any], chunks: list[Output]) -> Message:
    if not chunks:
        raise ValueError("the backend produced no output")
    first = chunks[0]
    dtype = "<f4" if first.kind == "audio" else "<i8"
    payload = b"".join(chunk.values.astype(dtype, copy=False).tobytes() for chunk in chunks)
    output = {"rate": float(first.rate), "kind": first.kind, "dtype": dtype}
    return Message({"result": timing | output}, payload)
