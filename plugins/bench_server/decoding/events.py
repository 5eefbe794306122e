"""Server-sent events: OpenAI's, with vllm-omni's further fields, and sglang-omni's older ones."""

import base64
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from bench import RequestFailed
from bench_server.quoting import quote

TRUNCATED = (
    "cut stream",
    "The server says that it cut the audio short.",
    "Raise its limit, such as `body.max_new_tokens`.",
)

_DONE = "speech.audio.done"


@dataclass(frozen=True)
class Stream:
    blocks: Sequence[bytes]
    rate: object = None
    """As the server gave it, like `channels`."""
    channels: object = None


def audio_of(blocks: Sequence[bytes]) -> Stream:
    """Give each block the audio of the events that it completes."""
    audio, is_done = [bytearray() for _ in blocks], False
    rates, channels = set[object](), set[object]()
    for index, name, data in _events(blocks):
        try:
            event = _in_openais_form(name, data)
            if event["type"] == "speech.audio.delta":
                audio[index] += base64.b64decode("".join(event["audio"].split()), validate=True)
                rates.add(event.get("sample_rate"))
                channels.add(event.get("channels"))
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            cause = "An event is not JSON with base64 `audio`."
            raise RequestFailed("not audio", cause, quote=quote(data)) from None
        if str(event["type"]).endswith("error") or event.get("error"):
            raise RequestFailed(
                "server error", "The server sent an error event.", quote=quote(data)
            )
        if event.get("truncated") or event.get("finish_reason") == "length":
            raise RequestFailed(*TRUNCATED)
        is_done |= event["type"] == _DONE or bool(event.get("finish_reason"))
    if any(audio) and not is_done:
        raise RequestFailed("cut stream", f"The events end without `{_DONE}`.")
    return Stream([bytes(found) for found in audio], _only(rates), _only(channels))


def _in_openais_form(name: str, data: str) -> dict[str, Any]:
    if data == "[DONE]":
        return {"type": _DONE}
    event: dict[str, Any] = {"type": name} | json.loads(data)
    if event.get("object") == "audio.speech.chunk" and (chunk := event.get("audio")):
        event |= chunk | {"type": "speech.audio.delta", "audio": chunk["data"]}
    return event


def _only(values: set[object]) -> object:
    if len(given := values - {None}) > 1:
        raise RequestFailed("not audio", "The audio's format changes within the answer.")
    return next(iter(given), None)


def _events(blocks: Sequence[bytes]) -> Iterator[tuple[int, str, str]]:
    """Yield each event's last block, its name and its data."""
    name, data = "", list[str]()
    for index, line in _lines(blocks):
        field, _, value = line.partition(":")
        if field == "data":
            data.append(value.strip())
        elif field == "event":
            name = value.strip()
        elif not line:
            if any(data):
                yield index, name, "\n".join(data)
            name, data = "", []


def _lines(blocks: Sequence[bytes]) -> Iterator[tuple[int, str]]:
    unfinished = bytearray()
    # Some servers leave out the blank line after their last event.
    for index, block in [*enumerate(blocks), (len(blocks) - 1, b"\n\n")]:
        *ends, rest = block.split(b"\n")
        for end in ends:
            yield index, (unfinished + end).decode("utf-8-sig", errors="replace").rstrip("\r")
            unfinished.clear()
        unfinished += rest
