"""Synthesisers for a conversation, with planted waits: functions, and servers of three protocols.

A word is a note of its own pitch, so a lost one shows. The WebSocket imitates vllm-omni 0.30 and
sglang-omni 0.1.9, from their source.
"""

import asyncio
import json
import re
import select
import socketserver
import threading
import time
import zlib
from contextlib import contextmanager, suppress

import numpy as np

RATE = 8000
WORD_S = 0.2


def sung(text, word_s=WORD_S):
    at = np.arange(round(RATE * word_s)) / RATE
    pitches = (200 + zlib.crc32(word.encode()) % 40 * 20 for word in text.split())
    return np.concatenate([0.3 * np.cos(2 * np.pi * pitch * at) for pitch in pitches])


def pcm(text):
    return (sung(text) * 2**15).astype("<i2").tobytes()


def sentences(pieces):
    """Let each go at its full stop. The tests' text has no other dots."""
    held = ""
    for piece in pieces:
        *whole, held = re.split(r"(?<=\.)", held + piece)
        yield from whole
    yield from [held] * bool(held.strip())


def blocking(text, ms=0.0):
    time.sleep(ms / 1000)
    return sung(text), RATE


def streaming(text, ms=0.0, closing_ms=0.0):
    time.sleep(ms / 1000)
    try:
        yield from ((sung(word), RATE) for word in text.split())
    except GeneratorExit:
        time.sleep(closing_ms / 1000)


def fed(pieces, ms=0.0, word_s=WORD_S, loses=False):
    seen = []
    for sentence in sentences(seen.append(piece) or piece for piece in pieces):
        time.sleep(ms / 1000)
        is_lost = loses and len(seen) > 1 and " before " in sentence
        yield sung(sentence.replace(" before ", " ") if is_lost else sentence, word_s), RATE


def unflushed(pieces):
    *spoken, last = sentences(pieces)
    for sentence in spoken or [last]:
        yield sung(sentence), RATE


async def fed_async(pieces, ms=0.0):
    held = ""
    async for piece in pieces:
        *whole, held = re.split(r"(?<=\.)", held + piece)
        for sentence in whole:
            await asyncio.sleep(ms / 1000)
            yield sung(sentence), RATE
    if held.strip():
        yield sung(held), RATE


class Leaking:
    """What an abandoned reply left in its queue comes out before the next."""

    def __init__(self):
        self.queue = []

    def __call__(self, text):
        self.queue += text.split()
        while self.queue:
            yield sung(self.queue.pop(0)), RATE


class Voice:
    """One model behind a lock. Each sentence takes `ms`, in which it may notice a hang-up."""

    def __init__(self, ms: float = 0, stops: bool = True, fault: str = "") -> None:
        self.ms, self.stops, self.fault, self.lock, self.seen = (
            ms,
            stops,
            fault,
            threading.Lock(),
            [],
        )

    def speak(self, pieces, send, has_left):
        with self.lock:
            for sentence in sentences(pieces):
                due = time.monotonic() + self.ms / 1000
                while (left := due - time.monotonic()) > 0:
                    if self.stops and has_left():
                        return
                    time.sleep(min(left, 0.001))
                with suppress(Exception):
                    send(pcm(sentence))
                if self.fault == "drops":
                    return
        while self.fault in ("hangs", "endless") and not has_left():
            time.sleep(0.02)
            with suppress(Exception):
                send(bytes(16) if self.fault == "endless" else None)


class _Wyoming(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        from wyoming.event import Event, read_event, write_event

        voice = self.server.voice

        def say(kind, data=None, payload=None):
            with suppress(OSError):
                write_event(Event(kind, data or {}, payload), self.wfile)

        def pieces():
            while (event := read_event(self.rfile)) and event.type != "synthesize-stop":
                voice.seen.append(event.type)
                if event.type == "synthesize-chunk":
                    yield event.data["text"]

        def send(audio):
            form = {"rate": RATE, "width": 2, "channels": 1}
            say("audio-chunk", form, audio) if audio else say("pong")

        def has_left():
            poll = select.poll()
            poll.register(self.connection, select.POLLRDHUP)
            return bool(poll.poll(0))

        with suppress(OSError):
            first = read_event(self.rfile)
            if first and first.type == "describe":
                say("info", {"tts": [{"supports_synthesize_streaming": True}]})
            elif first and first.type == "synthesize":
                with voice.lock:
                    send(pcm(first.data["text"]))
                say("audio-stop")
            elif first:
                voice.speak(pieces(), send, has_left)
                say("pong" if voice.fault else "synthesize-stopped")


@contextmanager
def wyoming(voice):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Wyoming) as server:
        server.voice, server.daemon_threads = voice, True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"tcp://127.0.0.1:{server.server_address[1]}"
        server.shutdown()


@contextmanager
def websocket(voice, like="vllm"):
    from websockets.exceptions import ConnectionClosed
    from websockets.sync.server import serve

    def handle(client):
        def say(kind, **fields):
            client.send(json.dumps({"type": kind, **fields}))

        def pieces():
            messages = map(json.loads, client)
            texts = iter(lambda: next(messages, {}).get("text"), None)
            yield from ["".join(texts)] if config.get("split_granularity") != "sentence" else texts

        def send(audio):
            say("audio.start", sample_rate=RATE, format="pcm")
            if audio:
                client.send(audio)
            say("audio.done", error=False)

        with suppress(ConnectionClosed):
            voice.seen.append((client.request.path, config := json.loads(client.recv())))
            if config.get("model", "own") != "own" or config.get("response_format") != "pcm":
                return say("error", message="No such model")
            if like == "sglang":
                say("session.configured")
            voice.speak(pieces(), send, lambda: client.state.name != "OPEN")
            return None if voice.fault else say("session.done")

    with serve(handle, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}"
