"""The runner's handle on one worker process. However the worker fails, a `WorkerFault` says how."""

import json
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, Concatenate, ParamSpec, TypeVar

import msgspec

from bench import _worker
from bench._probes.limits import oom_kills
from bench._runner.budget import Budget, OutOfTime
from bench._runner.process.faults import WorkerFault, exception_for
from bench._runner.process.guardian import (
    APART_FROM_CTRL_C,
    Guardian,
    ask_children_to_end,
    kill_tree,
)
from bench._runner.process.plugin_code import lent_origins, lent_versions
from bench._worker.preparing import Checker
from bench._worker.protocol import GREETING, Error, Message, receive, send

POLL_S = 0.1
FLOOD_BYTES = 16 << 20
_KEPT_BYTES = 1 << 20
_TAIL_BYTES, _TAIL_LINES = 8000, 50
_EXIT_GRACE_S = 10
_SHUTDOWN_GRACE_S = 2
_CHILD_GRACE_S = 5

_P = ParamSpec("_P")
_R = TypeVar("_R")


@dataclass(frozen=True)
class Caller:
    """Calls the methods of the classes in `bench._worker`, in a worker."""

    worker: "Worker"
    timeout_s: float | None
    watch: Callable[[], object] = lambda: None
    """Called now and then while an operation runs."""
    say: Callable[[str], None] = lambda text: None
    blames_input: bool = True
    """Whether the worker's `InputError` ends the command. If not, it is a `WorkerFault`."""

    def __call__(
        self, method: Callable[Concatenate[Any, _P], _R], *args: _P.args, **kwargs: _P.kwargs
    ) -> _R:
        return self.begin(method, *args, **kwargs)()

    def begin(
        self, method: Callable[Concatenate[Any, _P], _R], *args: _P.args, **kwargs: _P.kwargs
    ) -> Callable[[], _R]:
        """Return what waits for the result. Until that is called, the worker takes nothing else."""
        names = method.__code__.co_varnames[1:]
        arguments = dict(zip(names, args, strict=False)) | kwargs
        self.worker.send(Message({"op": method.__qualname__, "args": arguments}))
        return partial(self._result, method)

    def _result(self, method: Callable[..., _R]) -> _R:
        try:
            reply = self._reply()
        except WorkerFault:
            self.worker.has_failed = True
            raise
        if error := reply.fields.get("error"):
            self.worker.has_failed = True
            is_excused = error["kind"] == "input" and not self.blames_input
            raise exception_for(Error(**error | ({"kind": "failed"} if is_excused else {})))
        result = reply.fields["result"]
        if reply.payload:
            result["payload"] = reply.payload
        try:
            converted: _R = msgspec.convert(result, method.__annotations__["return"], strict=False)
        except msgspec.ValidationError as error:
            raise WorkerFault("failed", f"Its {method.__name__} is malformed: {error}.") from error
        return converted

    def versions(self, packages: Iterable[str]) -> dict[str, str]:
        return self(Checker.versions, list(packages), lent_versions())

    def _reply(self) -> Message:
        """Sleep until it comes, waking only to watch."""
        worker, start = self.worker, time.monotonic()
        while True:
            if worker.budget.is_overdue:
                raise OutOfTime
            if (reply := worker.receive(POLL_S)) and "say" not in reply.fields:
                break
            if reply:
                self.say(reply.fields["say"])
                continue
            worker.busy_s = time.monotonic() - start
            if self.timeout_s is not None and worker.busy_s > self.timeout_s:
                cause = f"No answer in {self.timeout_s:g} s."
                raise WorkerFault("timeout", cause, "If it is just slow, raise --timeout.")
            self.watch()
        worker.busy_s = 0.0
        return reply


class Worker:
    def __init__(
        self,
        python: str,
        targets: Iterable[str],
        environment: Mapping[str, str],
        folder: Path,
        guardian: Guardian,
        budget: Budget,
        tell_user: Callable[[str], None] | None = None,
    ) -> None:
        """Start a worker that can import each "module:attribute" of `targets`.

        `tell_user` marks one that runs the user's own code, whose words must not be recorded. If
        anything failed, it is given the output once the worker has ended.
        """
        boot = Path(_worker.__file__).with_name("boot.py")
        is_own = python == sys.executable and environment.get("PYTHONPATH") == os.getenv(
            "PYTHONPATH"
        )
        lent = lent_origins(targets, is_own_environment=is_own)
        self._guardian = guardian
        self.budget = budget
        self._oom_kills_before = oom_kills()
        try:
            self._process = subprocess.Popen(
                [python, "-u", str(boot), *map(json.dumps, [*lent, bool(tell_user)])],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=environment,
                cwd=folder,
                **APART_FROM_CTRL_C,
            )
        except OSError as error:
            raise WorkerFault("failed", f"Cannot start {python}: {error.strerror}.") from error
        self.pid = self._process.pid
        guardian.watch(self.pid)
        self._replies: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        self._tell_user = tell_user
        self.has_failed = False
        self._output = bytearray()
        self._logged = 0
        self._closed = False
        self.busy_s = 0.0
        """How long the request that is under way has been waited for."""
        self._log_reader = _in_background(self._read_log, self._process.stderr)
        _in_background(self._read_replies, self._process.stdout)

    def send(self, request: Message) -> None:
        assert self._process.stdin is not None
        with suppress(OSError):  # If the worker has gone, `receive` finds out why.
            send(self._process.stdin, request)

    def receive(self, within_s: float) -> Message | None:
        """Return None if the worker is well, and has sent nothing by then."""
        try:
            reply = self._replies.get(timeout=within_s)
        except queue.Empty:
            self._check_health()
            return None
        if reply is None:
            raise self._crash()
        if "say" not in reply.fields:
            self._logged = 0
        return reply

    def log_tail(self) -> str:
        """Return the last whole lines of output that may be recorded, once it is closed."""
        tail = b"" if self._tell_user else self._output[-_TAIL_BYTES:]
        if len(tail) == _TAIL_BYTES:  # Half a path or token would get past the scrubber.
            tail = tail.partition(b"\n")[2]
        return "\n".join(tail.decode(errors="replace").splitlines()[-_TAIL_LINES:])

    def close(self, *, gracefully: bool = False) -> None:
        """End the worker. A graceful end lets libraries write out their disk caches."""
        if self._closed:
            return
        self._closed = True
        assert self._process.stdin is not None
        try:
            if gracefully:
                with suppress(OSError):
                    self._process.stdin.close()
                self._log_reader.join(_EXIT_GRACE_S)
            else:
                ask_children_to_end(self.pid, _CHILD_GRACE_S)
        finally:
            kill_tree(self.pid)
            self._process.wait()
            self._guardian.forget(self.pid)
        with suppress(OSError):
            self._process.stdin.close()
        self._log_reader.join(1)
        if self._tell_user and self.has_failed:
            self._tell_user(self._output.decode(errors="replace"))

    def _check_health(self) -> None:
        if self._logged > FLOOD_BYTES:
            raise WorkerFault(
                "failed",
                f"It printed over {FLOOD_BYTES >> 20} MiB in one step, which distorts timing.",
                "Turn its logging down.",
            )
        if self._process.poll() is not None and self._replies.empty():
            raise self._crash()

    def _crash(self) -> WorkerFault:
        try:
            code = self._process.wait(5)
        except subprocess.TimeoutExpired:
            return WorkerFault("failed", "The worker closed its pipe.")
        if code in (-1, -15):
            # A shutdown or a scheduler signals every process. If the runner's turn comes now,
            # this is an interruption that can be resumed, and not the backend's failure.
            time.sleep(_SHUTDOWN_GRACE_S)
        if code == -9 and oom_kills() > self._oom_kills_before:
            return WorkerFault(
                "out-of-memory", "The kernel ended the worker.", "Free memory, or try --sequential."
            )
        how = f"signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"exit status {code}"
        return WorkerFault("failed", f"The worker ended with {how}.")

    def _read_replies(self, stream: IO[bytes]) -> None:
        with stream, suppress(ValueError):
            while (line := stream.readline()) and not line.endswith(GREETING):
                pass
            while message := receive(stream):
                self._replies.put(message)
        self._replies.put(None)

    def _read_log(self, stream: Any) -> None:
        with stream:
            while block := stream.read1(1 << 16):
                self._output += block
                del self._output[:-_KEPT_BYTES]
                self._logged += len(block)
                # Left unread, a flood blocks its writer and disturbs no other worker's turn.
                while self._logged > FLOOD_BYTES and not self._closed:
                    time.sleep(POLL_S)


def _in_background(read: Callable[[Any], None], stream: IO[bytes] | None) -> threading.Thread:
    thread = threading.Thread(target=read, args=(stream,), daemon=True)
    thread.start()
    return thread
