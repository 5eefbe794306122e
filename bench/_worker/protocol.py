"""The messages between runner and worker: a line of JSON, then `bytes` of payload.

The runner sends {"op", "args"}. The worker answers {"result"} or {"error"}, after any number of
{"say"}. Whatever precedes the greeting is an interpreter's start-up chatter.
"""

import json
from dataclasses import dataclass
from typing import IO, Any

GREETING = b"bench worker ready\n"


@dataclass(frozen=True)
class Message:
    fields: dict[str, Any]
    payload: bytes = b""


def send(stream: IO[bytes], message: Message) -> None:
    line = json.dumps(message.fields | {"bytes": len(message.payload)})
    stream.write(line.encode() + b"\n")
    stream.write(message.payload)
    stream.flush()


def receive(stream: IO[bytes]) -> Message | None:
    """Return the next message, or None if the other side has gone."""
    line = stream.readline()
    if not line.endswith(b"\n"):
        return None
    fields = json.loads(line)
    size = fields.pop("bytes")
    payload = stream.read(size)
    return Message(fields, payload) if len(payload) == size else None
