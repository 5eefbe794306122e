"""Calls the user's function for each sentence. Its load is the import and the constructor."""

import importlib.util
import inspect
import os
import random
import sys
from collections import deque
from collections.abc import AsyncIterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench import (
    AllocatorPeaks,
    Deferred,
    Device,
    Engine,
    EngineContext,
    Evidence,
    Feed,
    OptionValue,
    Output,
    Span,
    Unavailable,
)
from bench_function import keywords, profiling, provenance
from bench_function.gpu import TorchGpus
from bench_function.plugin import OPTIONS
from bench_function.target import EXAMPLE, Target

_OWN_MODEL = (
    "A function loads its own weights and voice, and its time includes its text processing."
)


class FunctionEngine(Engine):
    _source_hash: str | None = None

    def __init__(self, context: EngineContext) -> None:
        super().__init__(context)
        own = {option.name for option in OPTIONS}
        self._further = {name: text for name, text in context.options.items() if name not in own}
        self._rate: int | None = context.options["rate"]
        self._gpus = TorchGpus()

    def check(self) -> Device:
        if self.context.options["call"] is None:
            raise Unavailable("It needs the function to call.", EXAMPLE)
        self._target()
        if importlib.util.find_spec("numpy") is None:
            raise Unavailable("Its Python has no NumPy, which bench needs.", "Install it there.")
        return self._gpus.device() or Device(self.context.options["runs_on"] or "cpu")

    def configure(self) -> None:
        # Functions choose their own threads, but torch and most BLAS libraries heed this.
        os.environ.setdefault("OMP_NUM_THREADS", str(self.context.threads))
        os.chdir(folder := self._target().folder)
        os.environ["PWD"] = str(folder)

    def load(self, form: Any) -> None:
        target = self._target()
        self._earlier_modules = set(sys.modules)
        self._module = target.import_module()
        offered = {"threads": self.context.threads} | ({"rate": self._rate} if self._rate else {})
        self._speak = keywords.bind(*target.look_up(self._module), self._further, offered)
        # Only now, since NumPy reads its variables once, and the user's file may set them.
        from bench_function import results

        self._read = results.read

    def concurrency(self) -> int:
        return int(self.context.options["concurrency"])

    def stage(self, model_input: str) -> str:
        return model_input

    def synthesize(self, request: str) -> Deferred | Iterator[Output]:
        return self._answer(Feed.whole(request) if self.takes_pieces() else request)

    def takes_pieces(self) -> bool:
        return bool(self.context.options["feed"])

    def feed(self, pieces: Feed) -> Deferred | Iterator[Output]:
        return self._answer(pieces)

    def hang_up(self) -> None:
        if awaiting := sys.modules.get("bench_function.awaiting"):
            awaiting.cancel()

    def _answer(self, text: str | Feed) -> Deferred | Iterator[Output]:
        result = self._speak(text)
        if inspect.isawaitable(result) or isinstance(result, AsyncIterable):
            result = _awaited(result)
        return self._read(result, self._rate)

    def evidence(self) -> Evidence:
        target = self._target()
        self._source_hash = self._source_hash or provenance.source_hash(
            self._module, target.folder, self._earlier_modules
        )
        module = target.module.name if isinstance(target.module, Path) else target.module
        settings: dict[str, OptionValue] = {"call": f"{module}:{target.name}", **self._further}
        settings["source_hash"] = self._source_hash
        if self.concurrency() > 1:
            settings["concurrency"] = self.concurrency()
        if self.takes_pieces():
            settings["feed"] = True
        if self._rate:
            settings["rate"] = self._rate
        details: dict[str, OptionValue] = {"OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS")}
        if torch := sys.modules.get("torch"):
            details["torch_threads"] = torch.get_num_threads()
        return Evidence(settings, details=details, notes=(_OWN_MODEL,))

    def audit(self, request: str) -> Evidence:
        return replace(self.evidence(), versions=provenance.versions(self._module))

    def profile(self, requests: Sequence[str]) -> list[Span]:
        def speak(text: str) -> None:
            if isinstance(produced := self.synthesize(text), Iterator):
                deque(produced, maxlen=0)
            self.synchronize()

        device = self._gpus.device()
        return profiling.spans_of(speak, requests, device is not None and device.kind != "mps")

    def seed(self, seed: int) -> None:
        random.seed(seed)
        if numpy_random := sys.modules.get("numpy.random"):
            numpy_random.seed(seed)
        if torch := sys.modules.get("torch"):
            torch.manual_seed(seed)

    def synchronize(self) -> None:
        self._gpus.synchronize()

    def exercise(self) -> None:
        self._gpus.exercise()

    def allocator_peaks(self) -> AllocatorPeaks | None:
        return self._gpus.allocator_peaks()

    def _target(self) -> Target:
        return Target.parse(self.context.options["call"], Path(self.context.options["folder"]))


def _awaited(result: Any) -> Any:
    from bench_function import awaiting  # Importing asyncio would lengthen every other start.

    if inspect.isawaitable(result):
        result = awaiting.result_of(result)
    return awaiting.items_of(result) if isinstance(result, AsyncIterable) else result
