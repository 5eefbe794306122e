"""An OpenAI-compatible speech server, around real Kokoro or a melody with planted costs.

    python speech_server.py PORT [kokoro]

The melody's `voice` plants faults and costs, as in "status=429&every=3". Its variables plant more.
"""

import hashlib
import itertools
import json
import os
import socketserver
import struct
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.client import parse_headers
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import numpy as np

RATE = 24_000


def wav_header(size, rate=RATE, channels=1, bits=16, code=1):
    frame = channels * bits // 8
    fmt = struct.pack("<HHIIHH", code, channels, rate, rate * frame, frame, bits)
    riff = struct.pack("<4sI4s", b"RIFF", min(size + 36, 2**32 - 1), b"WAVE")
    return riff + b"fmt " + struct.pack("<I", 16) + fmt + b"data" + struct.pack("<I", size)


def melody(text):
    notes = np.frombuffer(hashlib.sha256(text.encode()).digest()[:6], np.uint8)
    pitch = np.repeat(220 * 2 ** (notes % 36 / 12), 1000 + int(notes[0]) * 3)
    return 0.2 * np.sin(2 * np.pi * np.cumsum(pitch) / RATE)


KOKOROS_TEXT = "Please fix it."


def kokoro():
    """Like real servers, it does its own phonemes and trims the silence at both ends.

    It hums any text but `KOKOROS_TEXT`, since warm-ups and probes would take it minutes.
    """
    from bench import Cache, ModelContext, Sentence
    from bench.forms import ONNX_FILE
    from bench_kokoro.model import Kokoro
    from bench_kokoro.onnx_form import OnnxKokoro

    model = Kokoro(ModelContext({"weights": None, "voice": None}, Cache.default(), print))
    form = OnnxKokoro(model.provide(ONNX_FILE, {}))
    import onnxruntime

    session = onnxruntime.InferenceSession(form.path)

    def speak(text):
        if text != KOKOROS_TEXT:
            return melody(text)
        parts = model.prepare(Sentence(text)).parts
        audio = np.concatenate([session.run(None, form.feeds(p))[0].ravel() for p in parts])
        loud = np.flatnonzero(np.abs(audio) > 0.01)
        return audio[loud[0] : loud[-1]]

    return speak


def refuses(like, body):
    if like == "openai":
        return "stream" in body
    if like == "sglang":
        return body.get("stream") and body["response_format"] != "pcm"
    return like == "oldest" and body.keys() & {"stream", "stream_format"}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append((self.path, self.headers["Authorization"], body))
        self.server.headers = self.headers
        planted = dict(parse_qsl(body.get("voice", "")))
        if refuses(planted.get("like"), body):
            return self._answer(422, "application/json", b'"Not like that"')
        if len(self.server.seen) <= int(planted.get("loading", 0)):
            return self._answer(503, "application/json", b'"Loading"')
        if "log" in planted:
            print(f"Speaking {body['input'][:-3]}...", flush=True)
        if next(self.server.count) % int(planted.get("every", 1)):
            planted = {}
        with suppress(OSError):
            if "status" in planted:
                said = f"No, {self.headers['Authorization']}"
                said += f", not {body['input'][:-3]}" * (len(self.server.seen) % 2)
                self._answer(int(planted["status"]), "application/json", json.dumps(said).encode())
            else:
                self._speak(body, planted)
        return None

    def do_GET(self):
        time.sleep(float(os.environ.get("HEALTH_S", 0)))
        self._answer(404, "text/plain", b"")

    def _speak(self, body, planted):
        if "die" in planted:
            os._exit(9)
        self.server.leaked.append(b"\1" * (int(os.environ.get("LEAK_KB", 0)) << 10))
        audio = self.server.speak(body["input"]) * float(planted.get("gain", 1))
        samples = (np.clip(audio, -1, 1) * 32767).astype("<i2").tobytes()
        is_wav = body["response_format"] == "wav"
        if "whole" in planted:
            whole = wav_header(len(samples)) * is_wav + samples
            return self._answer(200, "audio/wav", whole, cut="cut" in planted)
        self.send_response(200)
        if "closing" in planted:
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(wav_header(2**32 - 1) * is_wav + samples)
            return None
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self._chunk(wav_header(2**32 - 1) * is_wav)
        time.sleep(float(planted.get("before_ms", 0)) / 1000)
        self._chunk(samples[:1001] * ("empty" not in planted))
        time.sleep(float(planted.get("between_ms", 0)) / 1000)
        self._chunk(samples[1001:] * ("empty" not in planted))
        if "cut" not in planted:
            self.wfile.write(b"0\r\n\r\n")
        return None

    def _answer(self, status, media_type, data, cut=False):
        self.send_response(status)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(data[: len(data) // 4 * 2] if cut else data)

    def _chunk(self, data):
        if data:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def log_message(self, *arguments):
        pass


def make_server(port=0, speak=melody):
    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    server.speak, server.seen, server.leaked, server.count = speak, [], [], itertools.count(1)
    server.url = f"http://127.0.0.1:{server.server_port}"
    return server


@contextmanager
def serving(speak=melody, port=0, tls=None):
    with make_server(port, speak) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
            server.url = server.url.replace("http", "https")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


class _Replier(socketserver.StreamRequestHandler):
    def handle(self):
        line = self.rfile.readline()
        if line.startswith(b"POST"):
            length = int(parse_headers(self.rfile)["Content-Length"])
        else:
            length = json.loads(line or "{}").get("data_length", 0)
        if length:
            self.server.seen.append(body := json.loads(self.rfile.read(length)))
            with suppress(OSError):
                self.wfile.write(self.server.reply(body))


@contextmanager
def replying(reply, scheme="http"):
    """Answers each request, of HTTP or Wyoming, with the bytes that `reply` makes of its fields."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Replier) as server:
        server.reply, server.seen = reply, []
        server.url = f"{scheme}://127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def http(status=200, body=b"", **headers):
    lines = [f"HTTP/1.1 {status} X", f"Content-Length: {len(body)}"]
    lines += [f"{name.replace('_', '-')}: {value}" for name, value in headers.items()]
    return "\r\n".join([*lines, "", ""]).encode() + body


if __name__ == "__main__":
    held = b"\1" * (int(os.environ.get("HOLD_MB", 0)) << 20)
    time.sleep(float(os.environ.get("START_S", 0)))
    make_server(int(sys.argv[1]), kokoro() if "kokoro" in sys.argv[2:] else melody).serve_forever()
