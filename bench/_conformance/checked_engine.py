"""Stands between a worker and the engine under test, and notes what a record cannot show."""

import hashlib
import json
import os
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from bench._api.engine import Device, Engine, EngineContext, Evidence
from bench._api.errors import BenchError
from bench._api.output import Decoded, Deferred, Encoded, Output
from bench._worker.preparing import imported

VARIABLE = "BENCH_CHECKED_ENGINE"
"""Holds JSON: the `engine`, its `install` remedy, and the file for `notes`."""

_AUDITED = {
    "os.chdir": "changes the working folder",
    "os.putenv": "sets an environment variable",
    "os.system": "starts a process",
    "socket.connect": "opens a connection",
    "subprocess.Popen": "starts a process",
}


class CheckedEngine:
    def __init__(self, context: EngineContext) -> None:
        brief = json.loads(os.environ[VARIABLE])
        self._notes = Path(brief["notes"])
        with self._telling_crashes():
            self._engine = self._construct(imported(brief["engine"], brief["install"]), context)
        self._handed_over: tuple[Any, str] | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._engine, name)

    def check(self) -> Device:
        with self._telling_crashes():
            return self._engine.check()

    def stage(self, model_input: Any) -> tuple[str, Any]:
        name, start = _digest(json.dumps(model_input).encode()), time.perf_counter()
        request = self._engine.stage(model_input)
        self._note("stage_ms", (time.perf_counter() - start) * 1000)
        return name, request

    def synthesize(self, staged: tuple[str, Any]) -> Output | Iterator[Output | Decoded]:
        name, request = staged
        produced = self._engine.synthesize(request)
        if isinstance(produced, Iterator | list | tuple):
            return self._chunks(name, produced)
        self._engine.synchronize()
        if isinstance(produced, Encoded):
            return self._chunks(name, produced.chunks())
        if isinstance(produced, Deferred):
            produced = produced.convert()
        heard = self._heard(produced)
        if self._handed_over and _digest(self._handed_over[0].tobytes()) != self._handed_over[1]:
            self._fault(
                "A request overwrote the output of the one before, so its time leaves out a copy "
                "that a server would need. Return a new array from `synthesize`."
            )
        self._handed_over = produced.values, _digest(heard)
        self._note("spoken", [name, _digest(heard)])
        return produced

    def follow(self, staged: tuple[str, Any], tokens: Any) -> Output:
        return self._engine.follow(staged[1], tokens)

    def evidence(self) -> Evidence:
        return self._checked(self._engine.evidence())

    def audit(self, staged: tuple[str, Any]) -> Evidence:
        return self._checked(self._engine.audit(staged[1]))

    @contextmanager
    def _telling_crashes(self) -> Iterator[None]:
        """A run lists such an engine as unavailable, which a test might take for a skip."""
        try:
            yield
        except BenchError:
            raise
        except Exception as error:
            raise self._fatal(
                f"Making or checking the engine raised {error!r}. "
                "Mend that, or raise `Unavailable` where it cannot run."
            ) from error

    def _construct(self, engine_class: type[Engine], context: EngineContext) -> Engine:
        effects: set[str | None] = set()
        threads, files = threading.active_count(), set(Path().rglob("*"))
        sys.addaudithook(lambda event, _: effects.add(_AUDITED.get(event)))
        engine = engine_class(context)
        if threading.active_count() > threads:
            effects.add("starts a thread")
        if set(Path().rglob("*")) - files:
            effects.add("writes a file")
        for effect in sorted(filter(None, effects)):
            self._fault(
                f"`__init__` {effect}, and `bench list` makes every engine in one process. "
                "Move that to `configure` or `load`."
            )
        return engine

    def _chunks(self, name: str, chunks: Iterable[Output | Decoded]) -> Iterator[Output | Decoded]:
        heard, rates = b"", set()
        for chunk in chunks:
            if not isinstance(chunk, Decoded):
                heard += self._heard(chunk)
                rates.add(chunk.rate)
            yield chunk
        if len(rates) > 1:
            self._fault("The chunks of one output differ in `rate`. Resample them to one.")
        self._note("spoken", [name, _digest(heard)])

    def _heard(self, output: Output) -> bytes:
        if not isinstance(output, Output):
            found = type(output).__name__
            raise self._fatal(f"`synthesize` gave a {found}. Wrap it as `Output(values, rate)`.")
        values = output.values
        if not isinstance(values, np.ndarray):
            found = type(values).__name__
            raise self._fatal(f"`Output.values` is a {found}. Make it a NumPy array on the host.")
        if values.squeeze().ndim > 1:
            self._fault(f"`Output.values` has {values.ndim} axes. Give one channel, flattened.")
        if output.kind == "audio" and values.dtype.kind != "f":
            self._fault(f"The audio is {values.dtype}. Give floats, with full scale at 1.")
        return values.tobytes()

    def _checked(self, evidence: Evidence) -> Evidence:
        if not isinstance(evidence, Evidence):
            found = type(evidence).__name__
            raise self._fatal(f"The evidence is a {found}. Return an `Evidence(settings)`.")
        self._note("settings", evidence.settings)  # As they are: a record's are scrubbed.
        return evidence

    def _fatal(self, fault: str) -> TypeError:
        self._note("fatal", fault)
        return TypeError(fault)

    def _fault(self, fault: str) -> None:
        self._note("fault", fault)

    def _note(self, kind: str, content: object) -> None:
        with self._notes.open("a") as file:
            file.write(json.dumps([kind, content], default=repr) + "\n")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
