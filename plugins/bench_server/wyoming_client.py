"""Wyoming, Home Assistant's protocol. Text goes whole, or in pieces if the server offers that."""

import io
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from wyoming.audio import AudioChunk
from wyoming.error import Error
from wyoming.event import Event, read_event, write_event
from wyoming.info import Describe, Info
from wyoming.tts import (
    Synthesize,
    SynthesizeChunk,
    SynthesizeStart,
    SynthesizeStop,
    SynthesizeVoice,
)

from bench import Encoded, Feed, RequestFailed
from bench.audio import Encoding
from bench_server import request
from bench_server.client import Client
from bench_server.decoding.answer import Audio, limited, uncompressed
from bench_server.quoting import quote
from bench_server.turn import Turn

_DESCRIBING_S = 5


class WyomingClient(Client):
    protocol = "Wyoming"
    _streams: bool | None = None

    def takes_pieces(self) -> bool:
        if self._streams is None:
            with self._connect() as connection, self._failing_as("no answer"), _as_wyoming():
                connection.settimeout(min(self._options["stall"], _DESCRIBING_S))
                _send(connection, Describe().event())
                programs: list[dict[str, object]] = []
                with suppress(TimeoutError):  # One that does not describe itself offers nothing.
                    infos = (e.data for e in _events(connection) if Info.is_type(e.type))
                    programs = next(infos, {}).get("tts") or []
                self._streams = any(p.get("supports_synthesize_streaming") for p in programs)
        return self._streams

    def speak(self, text: str) -> Encoded:
        return self._encoded(partial(self._spoken, text))

    def feed(self, pieces: Feed) -> Encoded:
        return self._encoded(partial(self._fed, pieces))

    def _encoded(self, blocks: Callable[[set[Encoding]], Iterator[bytes]]) -> Encoded:
        encodings: set[Encoding] = set()
        return Encoded(
            limited(blocks(encodings)), partial(self._noted, partial(_decode, encodings))
        )

    def _request(self, text: str | None) -> Event:
        """With no text, it begins a stream."""
        name = self._options["voice"]
        voice = SynthesizeVoice(name) if name != request.DEFAULT_VOICE else None
        event = (SynthesizeStart(voice) if text is None else Synthesize(text, voice)).event()
        for field, value in request.further_fields(self._options).items():
            is_merged = isinstance(value, dict) and field in event.data
            event.data[field] = event.data[field] | value if is_merged else value
        return event

    def _spoken(self, text: str, encodings: set[Encoding]) -> Iterator[bytes]:
        with self._connect() as connection, self._failing_as("cut stream"):
            _send(connection, self._request(text))
            yield from self._audio(connection, encodings, "audio-stop")

    def _fed(self, pieces: Feed, encodings: set[Encoding]) -> Iterator[bytes]:
        with self._connect() as connection, self._failing_as("cut stream"):
            turn, sent = Turn(connection, self._options["stall"]), list[str]()

            def send(piece: str) -> None:
                sent.append(piece)
                _send(connection, SynthesizeChunk(piece).event())

            def finish() -> None:  # The protocol has the whole text sent too, for older servers.
                _send(connection, self._request("".join(sent)), SynthesizeStop().event())

            _send(connection, self._request(None))
            with turn.sending(pieces, send, finish):
                for block in self._audio(connection, encodings, "synthesize-stopped"):
                    turn.heard()
                    yield block

    def _audio(
        self, connection: socket.socket, encodings: set[Encoding], last: str
    ) -> Iterator[bytes]:
        with _as_wyoming():
            for event in _events(connection):
                if event.type == last:
                    return
                if Error.is_type(event.type):
                    said = quote(event.data.get("text", ""))
                    raise RequestFailed("server error", "The server sent an error.", quote=said)
                if AudioChunk.is_type(event.type):
                    chunk = AudioChunk.from_event(event)
                    encodings.add(Encoding(int(chunk.rate), int(chunk.channels), int(chunk.width)))
                    yield chunk.audio
        self._raise_if_ended()
        if encodings:
            raise RequestFailed("cut stream", f"The answer ends without `{last}`.")
        raise RequestFailed(
            "no answer", "No Wyoming event came.", "Check `voice`, and the server's log."
        )


@contextmanager
def _as_wyoming() -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError, MemoryError):
        raise RequestFailed("not audio", "The answer is not Wyoming's.") from None


def _send(connection: socket.socket, *events: Event) -> None:
    data = io.BytesIO()
    for event in events:
        write_event(event, data)
    connection.sendall(data.getvalue())


class _WholeReads(io.BufferedReader):
    """Before 1.11, `read_event` asks for ever for the rest of an event that was cut short."""

    def read(self, size: int | None = -1) -> bytes:
        if len(data := super().read(size)) < (size or 0):
            raise EOFError
        return data


def _events(connection: socket.socket) -> Iterator[Event]:
    with _WholeReads(connection.makefile("rb", buffering=0)) as reader, suppress(EOFError):
        yield from iter(partial(read_event, reader), None)


def _decode(encodings: set[Encoding], blocks: Sequence[bytes]) -> Audio:
    if len(encodings) > 1:
        raise RequestFailed("not audio", "The audio's format changes within the answer.")
    bare = next(iter(encodings), None)
    if bare and not (bare.width in (2, 3, 4) and bare.channels > 0 and 0 < bare.rate < 1e6):
        found = f"{bare.channels}-channel, {8 * bare.width}-bit, at {bare.rate} Hz"
        raise RequestFailed("not audio", "The audio's format is not usable.", quote=quote(found))
    return Audio(uncompressed(blocks, bare, marks_its_end=True))
