"""What a server sends is in a failure's `quote`, and in nothing that is posted."""

import json

import pytest

from bench import RequestFailed
from server_engine import loaded, speak
from speech_server import http, replying, wav_header

SECRET = "31337"
SAID = f"no such key as {SECRET}".encode()
EVENTS = {"Content_Type": "text/event-stream"}


def wyoming(kind, **data):
    return json.dumps({"type": kind, "data": data, "payload_length": 2}).encode() + b"\n\0\0"


REPLIES = {
    "an error": http(403, SAID, Server=SECRET),
    "a refusal of every body": http(422, SAID),
    "a long error": http(403, SAID + b"\x1b[2J" * 9000),
    "text": http(200, SAID, Content_Type=f"text/{SECRET}"),
    "a parameter": http(200, SAID, Content_Type=f"text/html; key={SECRET}"),
    "a content coding": http(200, b"x", Content_Encoding=SECRET),
    "an error event": http(200, b'data: {"error": "%b"}\n\n' % SAID, **EVENTS),
    "a damaged event": http(200, b"data: %b\n\n" % SAID, **EVENTS),
    "a WAV header": http(200, wav_header(2, code=int(SECRET)) + b"\0\0"),
    "another protocol": SAID + b"\r\n",
    "a Wyoming error": wyoming("error", text=SAID.decode()),
    "a Wyoming format": wyoming("audio-chunk", rate=8000, width=0, channels=int(SECRET))
    + wyoming("audio-stop"),
}


@pytest.mark.parametrize("name", REPLIES)
def test_a_servers_words_are_only_quoted(name):
    with replying(lambda _: REPLIES[name], "tcp" if "Wyoming" in name else "http") as server:
        engine = loaded(server)
        with pytest.raises(RequestFailed) as caught:
            speak(engine)
    error, evidence = caught.value, engine.evidence()
    assert SECRET in error.quote
    assert error.quote.isprintable()
    assert len(error.quote) <= 2000
    assert SECRET not in f"{error} {error!r} {error.kind} {evidence.details} {evidence.notes}"


@pytest.mark.parametrize(
    ("header", "recorded"),
    [
        ("uvicorn", "uvicorn"),
        ("nginx/1.27.3 (build.corp.example)", "nginx/1.27.3"),
        ("nginx/10.0.0.7", "nginx"),
        ("envoy-prod-eu", "other"),
        ("tts.corp.example/1.2", "other"),
    ],
)
def test_only_a_known_servers_name_and_version_are_recorded(header, recorded):
    with replying(lambda _: http(200, wav_header(2) + b"\0\0", Server=header)) as server:
        speak(engine := loaded(server))
    assert engine.evidence().details["software"] == recorded
