"""A synthetic speech server with known costs, against which `bench load` is calibrated.

python -m bench_server.planted PORT [NAME=VALUE...]
"""

import asyncio
import json
import sys
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import numpy as np

_RATE = 8000
_CHUNK_S = 0.1
_LEAD_S = 0.3
_VOICES = 97


@dataclass
class Planted:
    slots: float = 1000
    """How many streams it plays at once, each in real time. Others wait."""
    audio_s: float = 1.0
    service_ms: float = 0
    """If set, it is a single queue instead: each answer takes this long, and comes whole."""
    freeze_at: float = 0
    """The number of the request at which everything stops for two seconds."""
    crossed: float = 0
    """If set, streams that overlap get the audio of the one before."""
    silence_ms: float = 0
    """At the start of the audio."""
    stall_ms: float = 0
    """If set, the second chunk comes this long after the first has been played."""

    def __post_init__(self) -> None:
        self._slots = asyncio.Semaphore(int(self.slots))
        self._requests = self._open = 0
        self._free_at = 0.0
        self._last = b""

    async def answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, asyncio.IncompleteReadError):
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            length = int(head.partition(b"content-length:")[2].partition(b"\r")[0] or 0)
            text = json.loads(await reader.readexactly(length))["input"] if length else ""
            if text:
                await self._speak(text, writer)
            else:
                writer.write(_head(0))
            await writer.drain()
        writer.close()

    async def _speak(self, text: str, writer: asyncio.StreamWriter) -> None:
        self._requests += 1
        if self._requests == self.freeze_at:
            time.sleep(2)
        own = _audio(zlib.crc32(text.encode()) % _VOICES, self.audio_s)
        own = bytes(2 * round(_RATE * self.silence_ms / 1000)) + own
        audio, self._last = self._last if self.crossed and self._open else own, own
        if self.service_ms:
            # Reckoned and not slept for in turn, so that late wake-ups do not add up.
            self._free_at = max(time.monotonic(), self._free_at) + self.service_ms / 1000
            await asyncio.sleep(self._free_at - time.monotonic())
            writer.write(_head(len(audio)) + audio)
            return
        async with self._slots:
            began = time.monotonic()
            self._open += 1
            try:
                await self._stream(audio, writer)
            finally:
                self._open -= 1
            # The slot is held until just before its listener has heard the stream out.
            await asyncio.sleep(began + self.audio_s - 0.02 - time.monotonic())

    async def _stream(self, audio: bytes, writer: asyncio.StreamWriter) -> None:
        began, size = time.monotonic(), 2 * round(_RATE * _CHUNK_S)
        writer.write(_head(len(audio)))
        for number, start in enumerate(range(0, len(audio), size)):
            earliest = _CHUNK_S + self.stall_ms / 1000 if number and self.stall_ms else 0
            await asyncio.sleep(
                began + max(earliest, number * _CHUNK_S - _LEAD_S) - time.monotonic()
            )
            writer.write(audio[start : start + size])
        writer.write_eof()


def _head(length: int) -> bytes:
    fields = f"Content-Type: audio/pcm;rate={_RATE}\r\nContent-Length: {length}"
    return f"HTTP/1.1 200 OK\r\n{fields}\r\nConnection: close\r\n\r\n".encode()


@cache
def _audio(voice: int, seconds: float) -> bytes:
    """Return a steady melody. Unlike speech, it may have any length and end anywhere."""
    at = np.arange(round(seconds * _RATE)) / _RATE
    notes = np.random.default_rng(voice).uniform(100, 400, 1 + int(5 * seconds))
    phase = 2 * np.pi * np.cumsum(notes[(5 * at).astype(int)]) / _RATE
    sound = np.sum([np.sin(n * phase) / n for n in range(1, 8)], axis=0)
    return bytes((3000 * sound).astype("<i2"))


async def _serve(port: str, *settings: str) -> None:
    planted = Planted(**{name: float(value) for name, value in (s.split("=") for s in settings)})
    server = await asyncio.start_server(planted.answer, "127.0.0.1", port, backlog=1024)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(_serve(*sys.argv[1:]))
