"""Wyoming, Home Assistant's protocol: `synthesize` is answered by chunks and an `audio-stop`."""

import io
import socket
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from wyoming.audio import AudioChunk, AudioStop
from wyoming.error import Error
from wyoming.event import Event, read_event, write_event
from wyoming.tts import Synthesize, SynthesizeVoice

from bench import Encoded, RequestFailed
from bench.audio import Encoding
from bench_server import request
from bench_server.client import Client
from bench_server.decoding.answer import Audio, limited, uncompressed
from bench_server.quoting import quote


class WyomingClient(Client):
    def is_listening(self) -> bool:
        return self.endpoint.why_unreachable(self._options["stall"]) is None

    def _connect(self) -> socket.socket:
        address = self.endpoint.host, self.endpoint.port
        with self._failing_as("no connection"):
            connection = socket.create_connection(address, self._options["stall"])
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return connection

    def speak(self, text: str) -> Encoded:
        encodings: set[Encoding] = set()
        blocks = limited(self._blocks(text, encodings))
        return Encoded(blocks, partial(self._noted, partial(_decode, encodings)))

    def _request(self, text: str) -> Event:
        name = self._options["voice"]
        voice = SynthesizeVoice(name) if name != request.DEFAULT_VOICE else None
        event = Synthesize(text, voice).event()
        for field, value in request.further_fields(self._options).items():
            is_merged = isinstance(value, dict) and field in event.data
            event.data[field] = event.data[field] | value if is_merged else value
        return event

    def _blocks(self, text: str, encodings: set[Encoding]) -> Iterator[bytes]:
        with self._connect() as connection, self._failing_as("cut stream"):
            with connection.makefile("wb") as writer:
                write_event(self._request(text), writer)
            try:
                for event in _events(connection):
                    if AudioStop.is_type(event.type):
                        return
                    if Error.is_type(event.type):
                        said = quote(event.data.get("text", ""))
                        raise RequestFailed("server error", "The server sent an error.", quote=said)
                    if AudioChunk.is_type(event.type):
                        chunk = AudioChunk.from_event(event)
                        encodings.add(
                            Encoding(int(chunk.rate), int(chunk.channels), int(chunk.width))
                        )
                        yield chunk.audio
            except (KeyError, TypeError, ValueError, AttributeError, OverflowError, MemoryError):
                raise RequestFailed("not audio", "The answer is not Wyoming's.") from None
        self._raise_if_ended()
        if encodings:
            raise RequestFailed("cut stream", "The answer ends without `audio-stop`.")
        raise RequestFailed(
            "no answer", "No Wyoming event came.", "Check `voice`, and the server's log."
        )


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
