"""The worker's loop: one operation at a time, each answered with a result or an error."""

import errno
import faulthandler
import os
import sys
import traceback
from itertools import dropwhile
from pathlib import Path
from typing import IO

import bench._public  # noqa: F401 (or else it would count towards a backend's import time)
from bench._api.errors import (
    BenchError,
    Fallback,
    InputError,
    RequestFailed,
    Unavailable,
    Unspeakable,
)
from bench._worker.checking import Checker
from bench._worker.exporting import Exporting, Inspecting
from bench._worker.measuring import Measurer
from bench._worker.preparing import Preparer
from bench._worker.protocol import GREETING, Error, ErrorKind, Message, from_json, receive, send
from bench._worker.scoring import Scorers

_KINDS: dict[ErrorKind, type[BenchError]] = {
    "input": InputError,
    "unavailable": Unavailable,
    "fallback": Fallback,
    "unspeakable": Unspeakable,
    "request": RequestFailed,
}

_FRAMES = 6
_PACKAGE = Path(__file__).parents[1]


def serve() -> None:
    requests, replies = _claim_pipes()
    faulthandler.enable()
    preparer = Preparer(say=lambda text: send(replies, Message({"say": text})))
    roles = (Checker(), Measurer(), Exporting(), Inspecting(), Scorers(), preparer)
    by_name = {type(role).__name__: role for role in roles}
    replies.write(GREETING)
    replies.flush()
    while request := receive(requests):
        role, name = request.fields["op"].split(".")
        method = getattr(by_name[role], name)
        try:
            arguments = request.fields["args"].items()
            result = method(**{k: from_json(v, method.__annotations__[k]) for k, v in arguments})
            send(replies, Message({"result": result}, getattr(result, "payload", b"")))
        except Exception as error:
            if not isinstance(error, BenchError):
                # A runtime may print the cause just before, and the log keeps only its end.
                _print_traceback(error)
            sys.stdout.flush()
            send(replies, Message({"error": _describe(error)}))


def _print_traceback(error: Exception) -> None:
    """Leave out the calls by which bench reached the code that failed."""
    files = [Path(frame.filename) for frame in traceback.extract_tb(error.__traceback__)]
    foreign = len(list(dropwhile(lambda file: file.is_relative_to(_PACKAGE), files)))
    traceback.print_exception(error, limit=-min(foreign or _FRAMES, _FRAMES))


def _claim_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Keep stdin and stdout for the protocol. What libraries print goes to the log."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, replies


def _describe(error: Exception) -> Error:
    for kind, meant in _KINDS.items():
        if isinstance(error, meant):
            return Error(kind, error.cause, error.remedy, getattr(error, "kind", ""))
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return Error("disk", str(error), code=str(error.errno))
    lines = str(error).strip().splitlines()
    cause = type(error).__name__ + (f": {lines[0]}" if lines else "")
    exhausted = isinstance(error, MemoryError) or any(
        phrase in cause.lower()
        for phrase in ("out of memory", "can't allocate memory", "failed to allocate memory")
    )
    return Error("out-of-memory" if exhausted else "failed", cause)
