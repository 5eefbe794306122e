"""Drives one engine, and times each of its steps."""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal

from bench._api.cache import Cache
from bench._api.engine import AllocatorPeaks, Device, Engine, EngineContext, Evidence, Span
from bench._api.errors import RequestFailed
from bench._api.model import Artifact, Model, ModelContext, Sentence
from bench._api.options import Options
from bench._api.output import Decoded, Deferred, Encoded, Output, Produced
from bench._worker.errors import Reporter
from bench._worker.generator import Generator, LevelPlan, Played

# Two scheduler ticks, at which other threads' CPU time is brought up to date.
_IDLE_WINDOW_S = 0.05 if sys.platform == "win32" else 0.02
_MAX_WARNINGS = 20
_LONGEST_PAUSE_S = 60
DTYPES = {"audio": "<f4", "tokens": "<i8"}


@dataclass(frozen=True)
class Timing:
    ms: float
    allocator: AllocatorPeaks | None = None
    counts: dict[str, float] = field(default_factory=dict)
    child_peak: int | None = None


@dataclass(frozen=True)
class Spoken:
    timing: Timing
    rate: float
    kind: Literal["audio", "tokens"]
    chunks: list[tuple[float, int]]
    """When each chunk of a stream came, in milliseconds, and its length."""
    prefill_ms: float | None
    steps: int | None
    cpu_ms: float
    """Of this process's threads."""
    payload: bytes = b""
    """The output's values, in `DTYPES[kind]`."""


@dataclass(frozen=True)
class EvidenceReply:
    evidence: Evidence
    warnings: list[str]


class Measurer:
    _engine_class: Callable[[EngineContext], Engine]
    _make_form: Callable[[Artifact], Any]
    engine: Engine
    _model: Model | None = None

    def __init__(self, report: Reporter) -> None:
        self._report = report
        self._warnings: list[str] = []
        self._counts: dict[str, float] = {}

    def import_code(self, engine: str, form: str) -> Timing:
        self._keep_warnings()
        start = time.perf_counter_ns()
        self._engine_class, self._make_form = resolve_name(engine), resolve_name(form)
        return Timing(ms_since(start))

    def load(self, context: EngineContext, artifact: Artifact) -> Timing:
        start = time.perf_counter_ns()
        self.engine = self._engine_class(context)
        self.engine.configure()
        self.engine.load(self._make_form(artifact))
        return self.stop(start)

    def take_text(self, model: str, options: Options, cache: Path, language: str | None) -> None:
        """From here on a request is text, which the model turns into its input on the clock."""
        self._model = resolve_name(model)(ModelContext(options, Cache(cache), print, language))

    def check(self) -> Device:
        return self.engine.check()

    def warm_up(self) -> Timing:
        start = time.perf_counter_ns()
        self.engine.warm_up()
        return self.stop(start)

    def synthesize(self, parts: list[Any]) -> Spoken:
        if self._model:
            return self.timed(lambda: self.produce(parts[0]))
        requests = self._staged(parts)
        return self.timed(lambda: answer_to(self.engine, requests))

    def produce(self, text: str) -> Produced:
        return answer_to(self.engine, self._staged([text]))

    def timed(self, produce: Callable[[], Produced], start: int | None = None) -> Spoken:
        self.engine.synchronize()
        cpu, start = time.process_time(), start or time.perf_counter_ns()
        with heeding_retry_after():
            answer = Answer(produce(), start)
        spoken = self.spoken(self.stop(start), cpu, answer.output, answer.chunks)
        return replace(spoken, prefill_ms=answer.prefill_ms, steps=answer.steps)

    def spoken(
        self, timing: Timing, cpu: float, get: Callable[[], Output], chunks: list[tuple[float, int]]
    ) -> Spoken:
        """`cpu` is this process's time when the clock started."""
        cpu_ms, output = (time.process_time() - cpu) * 1000, get()
        payload = output.values.astype(DTYPES[output.kind], copy=False).tobytes()
        return Spoken(timing, float(output.rate), output.kind, chunks, None, None, cpu_ms, payload)

    def under_load(self, plan: LevelPlan, texts: list[list[Any]], folder: Path) -> Played:
        """`texts` holds the parts of each. They come round again if there are too few."""
        engine = self.engine

        def speak(text: int, due: float) -> tuple[Output, list[tuple[float, int]]]:
            requests = self._staged(texts[text % len(texts)])
            answer = Answer(answer_to(engine, requests), start := round(due * 1e9))
            engine.synchronize()
            ms, output = ms_since(start), answer.output()
            return output, answer.chunks or [(ms, int(output.values.size))]

        return Generator(plan, speak, engine.concurrency(), self._report).play(folder)

    def follow(self, model_input: Any, tokens: list[list[int]] | None, target: Path) -> None:
        from bench._worker.output_files import save_output  # NumPy is the backend's to import.

        save_output(self.engine.follow(self.engine.stage(model_input), tokens), target)

    def seed(self, seed: int) -> None:
        self.engine.seed(seed)

    def exercise(self, seconds: float) -> None:
        self.engine.exercise()  # Its first call may only compile, and wake nothing.
        deadline = time.perf_counter() + seconds
        while time.perf_counter() < deadline:
            self.engine.exercise()
            self.engine.synchronize()
        self.engine.allocator_peaks()  # They are not the model's.

    def settle(self, quiet_cores: float, limit_s: float) -> float:
        """Wait until this process's threads are quiet. Return the cores that they still use."""
        deadline = time.perf_counter() + limit_s
        while True:
            wall, cpu = time.perf_counter(), time.process_time()
            time.sleep(_IDLE_WINDOW_S)
            cores = (time.process_time() - cpu) / (time.perf_counter() - wall)
            if cores < quiet_cores or time.perf_counter() > deadline:
                return cores

    def evidence(self, audit_input: Any) -> EvidenceReply:
        engine = self.engine
        found = (
            engine.evidence()
            if audit_input is None
            else engine.audit(self._staged([audit_input])[0])
        )
        return EvidenceReply(found, self._warnings)

    def profile(self, model_inputs: list[Any]) -> list[Span]:
        requests = [self._staged([model_input])[0] for model_input in model_inputs]
        return list(self.engine.profile(requests))

    def _staged(self, parts: list[Any]) -> list[Any]:
        inputs = self._model.prepare(Sentence(parts[0])).parts if self._model else parts
        return [self.engine.stage(each) for each in inputs]

    def stop(self, start: int) -> Timing:
        self.engine.synchronize()
        ms = ms_since(start)
        peaks = self.engine.allocator_peaks()
        before, self._counts = self._counts, dict(self.engine.counts())
        risen = {name: total - before.get(name, 0) for name, total in self._counts.items()}
        counts = {name: round(count, 3) for name, count in risen.items() if count > 0}
        return Timing(ms, peaks, counts, self.engine.child_peak())

    def _keep_warnings(self) -> None:
        # A runtime may announce a change of kernels in a warning and nowhere else.
        show = warnings.showwarning

        def keep(message: Warning | str, *where: Any, **named: Any) -> None:
            text = str(message)
            if text not in self._warnings and len(self._warnings) < _MAX_WARNINGS:
                self._warnings.append(text)
            show(message, *where, **named)

        warnings.showwarning = keep


class Answer:
    """One request to an engine. Making one is the work that is timed. `output` does the rest, once
    the clock has stopped."""

    def __init__(self, produced: Produced, start: int) -> None:
        self.chunks: list[tuple[float, int]] = []
        """When each chunk of a stream came, in milliseconds since `start`, and its length."""
        self.prefill_ms: float | None = None
        self.steps: int | None = None
        self._pieces: list[Output] = []
        self._produced = produced
        if isinstance(produced, Encoded):
            self._blocks = [(ms_since(start), block) for block in produced.blocks]
        elif not isinstance(produced, Output | Deferred):
            for chunk in produced:
                if isinstance(chunk, Decoded):
                    self.prefill_ms = self.prefill_ms or ms_since(start)
                    self.steps = (self.steps or 0) + chunk.steps
                    continue
                self.chunks.append((ms_since(start), int(chunk.values.size)))
                self._pieces.append(copied(chunk))

    def output(self) -> Output:
        produced, pieces = self._produced, self._pieces
        if isinstance(produced, Encoded):
            for index, piece in produced.decode([block for _, block in self._blocks]):
                self.chunks.append((self._blocks[index][0], int(piece.values.size)))
                pieces.append(piece)
        elif isinstance(produced, Output | Deferred):
            pieces = [produced.convert() if isinstance(produced, Deferred) else produced]
        return joined(pieces)


@contextmanager
def heeding_retry_after() -> Iterator[None]:
    try:
        yield
    except RequestFailed as error:
        time.sleep(min(error.retry_after_s, _LONGEST_PAUSE_S))  # A failure has no time.
        raise


def copied(output: Output) -> Output:
    """The engine may write its next output into the same buffer."""
    return Output(output.values.copy(), output.rate, output.kind)


def joined(pieces: list[Output]) -> Output:
    import numpy as np  # It is the backend's to import, on the clock.

    if not pieces:
        raise ValueError("the backend produced no output")
    values = np.concatenate([piece.values.ravel() for piece in pieces])
    return Output(values, pieces[0].rate, pieces[0].kind)


def answer_to(engine: Engine, requests: list[Any]) -> Produced:
    return engine.synthesize(requests[0]) if len(requests) == 1 else _in_turn(engine, requests)


def _in_turn(engine: Engine, requests: list[Any]) -> Iterator[Output | Decoded]:
    for request in requests:
        produced = engine.synthesize(request)
        if isinstance(produced, Deferred):
            produced = produced.convert()
        if isinstance(produced, Output):
            engine.synchronize()
            yield produced
        else:
            yield from produced.chunks() if isinstance(produced, Encoded) else produced


def ms_since(start: int) -> float:
    return max(time.perf_counter_ns() - start, 1) / 1e6
