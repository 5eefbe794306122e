"""The worker's loop: one operation at a time, each answered with a result or an error."""

import errno
import faulthandler
import os
import sys
import traceback
from typing import IO, Any

from bench._api.errors import BenchError, Fallback, InputError, Unavailable, Unspeakable
from bench._worker import checking
from bench._worker.exporting import Exporting, Inspecting
from bench._worker.measuring import Measurer
from bench._worker.preparing import Preparer
from bench._worker.protocol import GREETING, Message, receive, send

_KINDS: dict[str, type[BenchError]] = {
    "input": InputError,
    "unavailable": Unavailable,
    "fallback": Fallback,
    "unspeakable": Unspeakable,
}


def serve() -> None:
    requests, replies = _claim_pipes()
    faulthandler.enable()
    roles = {
        "scout": checking,
        "engine": Measurer(),
        "export": Exporting(),
        "inspect": Inspecting(),
        "model": Preparer(say=lambda text: send(replies, Message({"say": text}))),
    }
    replies.write(GREETING)
    replies.flush()
    while request := receive(requests):
        role, operation = request.fields["op"].split(".")
        try:
            result = getattr(roles[role], operation)(**request.fields["args"])
            send(replies, result if isinstance(result, Message) else Message({"result": result}))
        except Exception as error:
            if not isinstance(error, BenchError):
                traceback.print_exc()
            sys.stdout.flush()
            send(replies, Message({"error": _describe(error)}))


def _claim_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Keep stdin and stdout for the protocol. What libraries print goes to the log."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, replies


def _describe(error: Exception) -> dict[str, Any]:
    for kind, meant in _KINDS.items():
        if isinstance(error, meant):
            return {"kind": kind, "cause": error.cause, "remedy": error.remedy}
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return {"kind": "disk", "errno": error.errno}
    lines = str(error).strip().splitlines()
    cause = type(error).__name__ + (f": {lines[0]}" if lines else "")
    exhausted = isinstance(error, MemoryError) or any(
        phrase in cause.lower()
        for phrase in ("out of memory", "can't allocate memory", "failed to allocate memory")
    )
    return {"kind": "out-of-memory" if exhausted else "failed", "cause": cause, "remedy": ""}
