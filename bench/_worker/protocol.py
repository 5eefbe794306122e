"""The messages between runner and worker: a line of JSON, then `bytes` of payload.

An operation is a method of one of the worker's classes, and its annotations are the protocol:
the runner names the method itself, so that the type checker sees both ends. The runner sends
{"op", "args"}. The worker answers {"result"} or {"error"}, after any number of {"say"}. Whatever
precedes the greeting is an interpreter's start-up chatter.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import IO, Any, Literal, get_args, get_origin

GREETING = b"bench worker ready\n"

ErrorKind = Literal[
    "input", "unspeakable", "request", "disk", "unavailable", "fallback", "out-of-memory", "failed"
]


@dataclass(frozen=True)
class Message:
    fields: dict[str, Any]
    payload: bytes = b""
    """The `payload` field of a result, which would be slow to send as JSON."""


@dataclass(frozen=True)
class Error:
    kind: ErrorKind
    cause: str
    remedy: str = ""
    code: str = ""
    """A failed request's own kind, such as "HTTP 429", or a full disk's error number."""


def send(stream: IO[bytes], message: Message) -> None:
    line = json.dumps(message.fields | {"bytes": len(message.payload)}, default=_as_json)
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


def from_json(value: Any, annotation: Any) -> Any:
    """Rebuild an argument. The runner has msgspec for results; a worker may not."""
    if get_origin(annotation) is list:
        return [from_json(item, *get_args(annotation)) for item in value]
    if isinstance(annotation, type) and is_dataclass(annotation):
        return annotation(**value)
    return Path(value) if value and Path in (annotation, *get_args(annotation)) else value


def _as_json(value: object) -> object:
    if is_dataclass(value):
        return {name: field for name, field in vars(value).items() if name != "payload"}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Path):
        return str(value.absolute())
    raise TypeError(f"{type(value).__name__} is not JSON data")
