"""What the client makes of a server that says no, or makes it wait."""

import itertools
import threading
import time
from email.utils import formatdate
from http.client import HTTPConnection

import pytest

from bench import Artifact, RequestFailed
from bench._worker import measuring
from bench._worker.generator import LevelPlan
from server_engine import ask, engine_for, loaded, speak
from speech_server import http, replying, wav_header

AUDIO = http(200, wav_header(4800) + b"\0\x20" * 2400)


def failure(server, **options):
    with pytest.raises(RequestFailed) as caught:
        ask(server, **options)
    return caught.value


def measurer_of(server):
    measurer = measuring.Measurer(measuring.Reporter())
    measurer.import_code("bench_server.engine:ServerEngine", "builtins:repr")
    measurer.load(engine_for(url=server.url).context, Artifact())
    return measurer


def one_listener(measurer, folder):
    plan = LevelPlan(1, None, 60, 0, 60, 0, "0", 1, 500, 100, may_abandon=False, kept_outputs=0)
    (request,) = measurer.under_load(plan, [["Hello."]], folder).requests
    return request


@pytest.mark.parametrize("status", [500, 501])
def test_a_model_that_cannot_stream_is_asked_without(status):
    """As in LocalAI."""
    with replying(lambda body: http(status) if body.get("stream") else AUDIO) as server:
        speak(engine := loaded(server))
        server.seen.clear()
        speak(engine)
    (body,) = server.seen
    assert "stream" not in body


def test_a_passing_fault_is_counted_and_does_not_change_the_way_to_ask():
    replies = itertools.chain([http(500)], itertools.repeat(AUDIO))
    with replying(lambda _: next(replies)) as server:
        engine = loaded(server)
        with pytest.raises(RequestFailed, match="HTTP 500"):
            speak(engine)
        speak(engine)
    assert server.seen[-1] == server.seen[0]


def test_a_server_that_lacks_the_default_voice_uses_its_own_and_still_streams():
    with replying(lambda body: http(500) if "voice" in body else AUDIO) as server:
        speak(engine := loaded(server))
        assert (server.seen[-1].get("voice"), server.seen[-1]["stream"]) == (None, True)
        assert failure(server, voice="af_heart").kind == "HTTP 500"
    assert "so it used its own" in engine.evidence().notes[-1]


def test_each_reason_for_refusing_is_quoted_once():
    def reply(body):
        return http(400, b"No such voice." if "voice" in body else b"Give ref_audio.")

    with replying(reply) as server:
        assert failure(server).quote == "No such voice. Give ref_audio."


@pytest.mark.parametrize("stream", [True, False])
def test_a_stall_before_any_audio_names_the_way_without_a_stream(stream):
    over = threading.Event()
    with replying(lambda _: over.wait() and b"") as server:
        try:
            error = failure(server, stall=0.05, stream=stream)
        finally:
            over.set()
    assert (error.kind, "`stream=false`" in error.remedy) == ("stall", stream)


@pytest.mark.parametrize(
    ("reply", "remedy", "quoted"),
    [
        (http(404, b"No such model"), "`model`", "No such model"),
        (http(307, Location="/v2/speech"), "Redirects are not followed", "/v2/speech"),
    ],
    ids=[404, 307],
)
def test_a_refusal_has_a_remedy_that_fits(reply, remedy, quoted):
    with replying(lambda _: reply) as server:
        error = failure(server)
    assert (remedy in error.remedy, error.quote, len(server.seen)) == (True, quoted, 1)


@pytest.mark.parametrize(
    ("header", "pause"),
    [("7", 7), ("9" * 400, 60), (formatdate(4e9, usegmt=True), 60), (formatdate(0), 0), ("?", 0)],
    ids=["seconds", "too long", "a date", "a past date", "nonsense"],
)
def test_retry_after_is_heeded_in_a_run_and_not_under_load(monkeypatch, tmp_path, header, pause):
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    with replying(lambda _: http(429, Retry_After=header)) as server:
        measurer = measurer_of(server)
        with pytest.raises(RequestFailed):
            measurer.synthesize(["Hello."])
        assert one_listener(measurer, tmp_path).failure == "HTTP 429"
    assert (pauses, len(server.seen)) == ([pause], 2)


def test_connecting_counts_in_a_run_as_it_does_under_load(monkeypatch, tmp_path):
    """The clock is moved on by an hour while each connection is made."""
    connect, now, hours = HTTPConnection.connect, time.perf_counter_ns, []
    monkeypatch.setattr(HTTPConnection, "connect", lambda self: hours.append(connect(self)))
    monkeypatch.setattr(time, "perf_counter_ns", lambda: now() + len(hours) * 3600 * 10**9)
    with replying(lambda _: AUDIO) as server:
        measurer = measurer_of(server)
        under_load = one_listener(measurer, tmp_path).chunks
        in_a_run = measurer.synthesize(["Hello."]).chunks
    assert [chunks[0][0] // 3600e3 for chunks in (in_a_run, under_load)] == [1, 1]
