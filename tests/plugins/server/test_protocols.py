"""How the client asks, over HTTP, HTTPS and Wyoming, and what it says of the answers."""

import json
import shlex
import socketserver
import ssl
import subprocess
import sys
import threading

import numpy as np
import pytest
import trustme
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.error import Error
from wyoming.event import read_event, write_event

from bench import InputError, RequestFailed, Unavailable
from bench._probes import load
from bench_server.launch import free_port
from command import ROOT, SMALL
from server_engine import ask, engine_for, loaded, speak
from speech_server import melody, replying, serving


@pytest.fixture
def server():
    with serving() as running:
        yield running


class WyomingHandler(socketserver.StreamRequestHandler):
    def handle(self):
        if (asked := read_event(self.rfile)) is None:
            return
        self.server.seen.append(asked.data)
        fault, form = asked.data.get("fault"), (22_050, 2, 1)
        data = (melody(asked.data["text"]) * 2**15).astype("<i2").tobytes()
        chunks = [AudioChunk(*form, data[n : n + 2048]) for n in range(0, len(data), 2048)]
        last = {"error": [Error("No such voice")], "cut": [], None: [AudioStop()]}[fault]
        for event in (AudioStart(*form), *chunks, *last):
            write_event(event.event(), self.wfile)


@pytest.fixture
def wyoming():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), WyomingHandler) as running:
        running.seen, running.url = [], f"tcp://127.0.0.1:{running.server_address[1]}"
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


@pytest.mark.parametrize(
    ("like", "fields", "note"),
    [
        ("openai", {"stream_format": "audio", "response_format": "wav"}, ""),
        ("sglang", {"stream": True, "stream_format": "audio", "response_format": "pcm"}, "for PCM"),
        ("oldest", {"response_format": "wav"}, "asked without one"),
    ],
)
def test_the_way_to_ask_is_found_once(server, like, fields, note):
    engine = loaded(server, voice=f"like={like}")
    speak(engine)
    server.seen.clear()
    speak(engine)
    ((_, _, body),) = server.seen
    assert body == {"model": "tts-1", "voice": f"like={like}", "input": "Hello."} | fields
    notes = " ".join(engine.evidence().notes[1:])
    assert note in notes if note else not notes
    assert ("24000 Hz was assumed" in notes) == (like == "sglang")


def test_further_fields_keep_their_types_and_overrule_the_defaults(server):
    fields = {"speed": "1.5", "lang": "a", "options.normalize": "false", "stream_format": "sse"}
    ask(server, **{f"body.{name}": text for name, text in fields.items()})
    wanted = {"speed": 1.5, "lang": "a", "options": {"normalize": False}, "stream_format": "sse"}
    assert server.seen[0][2].items() >= wanted.items()
    ask(server, stream=False)
    assert server.seen[1][2]["stream"] is False
    with pytest.raises(InputError, match="every sentence"):
        ask(server, **{"body.input": "Hi."})


def test_a_loading_server_is_waited_for_only_until_it_has_spoken(server):
    engine = loaded(server, voice="loading=3")
    assert speak(engine)
    assert len(server.seen) == 4
    server.seen.clear()
    with pytest.raises(RequestFailed, match="HTTP 503"):
        speak(engine)


def test_a_slow_health_check_is_part_of_the_cold_start(bench):
    serve = shlex.join([sys.executable, str(ROOT / "tests/speech_server.py")])
    backend = f"a=server[url=http://127.0.0.1:{{port}},command={serve} {{port}},env.HEALTH_S=6]"
    report = bench.run(f"--backends {shlex.quote(backend)} {SMALL}")
    assert report["backends"]["a"]["cold"]["load_ms"] > 6000


def test_https_needs_a_certificate_that_is_trusted(tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    with serving(tls=tls) as server:
        with pytest.raises(RequestFailed, match="SSL_CERT_FILE"):
            ask(server)
        assert server.seen == []
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
        heard = np.concatenate([chunk.values for chunk in ask(server)])
    assert heard == pytest.approx(melody("Hello."), abs=1e-4)


def test_wyoming_gives_its_audio_at_its_own_rate(wyoming):
    chunks = ask(wyoming)
    assert np.concatenate([c.values for c in chunks]) == pytest.approx(melody("Hello."), abs=1e-4)
    assert {chunk.rate for chunk in chunks} == {22_050}
    ask(wyoming, voice="amy", **{"body.voice.speaker": "p3"})
    voices = [asked.get("voice") for asked in wyoming.seen]
    assert voices == [None, {"name": "amy", "speaker": "p3"}]


@pytest.mark.parametrize(("fault", "said"), [("error", "sent an error"), ("cut", "audio-stop")])
def test_a_wyoming_answer_that_is_not_whole_is_a_failure(wyoming, fault, said):
    with pytest.raises(RequestFailed, match=said):
        ask(wyoming, **{"body.fault": fault})


def test_a_wyoming_chunk_that_is_cut_ends_the_reading_of_an_old_library(monkeypatch):
    def read_as_before_1_11(reader):
        header, payload = json.loads(reader.readline()), b""
        for _ in range(100):
            payload += reader.read(header["payload_length"] - len(payload))
        pytest.fail("it would read for ever")

    monkeypatch.setattr("bench_server.wyoming_client.read_event", read_as_before_1_11)
    cut = b'{"type": "audio-chunk", "payload_length": 9}\n1234'
    with replying(lambda _: cut, "tcp") as server, pytest.raises(RequestFailed):
        ask(server)


@pytest.mark.parametrize(
    ("package", "options"),
    [
        ("av", {"url": "http://127.0.0.1:%d", "format": "mp3"}),
        ("wyoming", {"url": "tcp://127.0.0.1:%d"}),
    ],
)
def test_a_missing_extra_has_a_remedy(monkeypatch, package, options):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(Unavailable, match=f"pip install '?{package}"):
        engine_for(**options | {"url": options["url"] % free_port()}).check()


def test_a_local_servers_work_is_not_other_programs(monkeypatch):
    script = """if True:
        import socket, time
        with socket.create_server(("127.0.0.1", 0)) as listener:
            print(listener.getsockname()[1], flush=True)
            input()
            until = time.process_time() + 0.2
            while time.process_time() < until: pass
            print(flush=True)
            input()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as child:
        device = engine_for(url=f"http://127.0.0.1:{int(child.stdout.readline())}").check()
        # In one second, the whole machine is made to have used one core.
        monkeypatch.setattr(load, "_counters", iter([(0, 0, 0), (1, 1, 0)]).__next__)
        meter = load.LoadMeter([device.pids])
        print(file=child.stdin, flush=True)
        child.stdout.readline()
        assert meter.read().foreign_cores == pytest.approx(0.8, abs=0.05)
        child.communicate("\n")
