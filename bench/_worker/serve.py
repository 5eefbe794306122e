"""The worker's loop: one operation at a time, each answered with a result or an error."""

import faulthandler
import io
import os
import sys
from typing import IO

import bench._public  # noqa: F401 (or else it would count towards a backend's import time)
from bench._worker.conversing import Converser
from bench._worker.errors import Reporter
from bench._worker.measuring import Measurer
from bench._worker.preparing import Checker, Exporting, Inspecting, Preparer
from bench._worker.protocol import GREETING, Message, from_json, receive, send
from bench._worker.scoring import Scorers


def serve(report: Reporter) -> None:
    requests, replies = _claim_pipes()
    faulthandler.enable()
    preparer = Preparer(say=lambda text: send(replies, Message({"say": text})))
    measurer = Measurer(report)
    roles = (
        Checker(),
        measurer,
        Converser(measurer),
        Exporting(),
        Inspecting(),
        Scorers(),
        preparer,
    )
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
            described = report(error)
            sys.stdout.flush()
            send(replies, Message({"error": described}))


def _claim_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Keep stdin and stdout for the protocol. What libraries print goes to the log."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    for stream in (sys.stdout, sys.stderr):  # Printing a sentence must not fail in any locale.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    return requests, replies
