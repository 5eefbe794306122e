"""Server-sent events, as OpenAI's speech API has them."""

import base64
import json
from collections.abc import Iterator, Sequence
from typing import Any

from bench import RequestFailed
from bench_server.quoting import quote

_DONE = "speech.audio.done"


def audio_of(blocks: Sequence[bytes]) -> list[bytes]:
    """Return, for each block, the audio of the events that it completes."""
    audio, is_done = [bytearray() for _ in blocks], False
    for index, name, data in _events(blocks):
        try:
            event: dict[str, Any] = {"type": _DONE} if data == "[DONE]" else dict(json.loads(data))
            kind = str(event.get("type", name))
            if kind == "speech.audio.delta":
                audio[index] += base64.b64decode("".join(event["audio"].split()), validate=True)
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            raise RequestFailed(
                "not audio", "An event is not JSON with base64 `audio`.", quote=quote(data)
            ) from None
        if kind.endswith("error") or event.get("error"):
            raise RequestFailed(
                "server error", "The server sent an error event.", quote=quote(data)
            )
        is_done |= kind == _DONE
    if any(audio) and not is_done:
        raise RequestFailed("cut stream", f"The events end without `{_DONE}`.")
    return [bytes(found) for found in audio]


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
