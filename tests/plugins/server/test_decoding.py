"""Answers become audio, each piece dated by the block that completed it."""

import base64
import gzip
import io
import itertools
import json
import re

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench import RequestFailed
from bench_server.decoding.answer import Answer
from speech_server import RATE, wav_header

TONE = (0.3 * np.sin(np.arange(3 * RATE) / 9) * 2**15).astype("<i2")
PCM = TONE[:300].tobytes()
EVENTS = {"content-type": "text/event-stream"}
CODECS = {"mp3": "mp3", "opus": "libopus", "adts": "aac", "flac": "flac"}


def decode(blocks, headers=None, asked="wav"):
    return Answer(headers or {}, asked, RATE, is_chunked=True).decode(blocks)


def heard(audio):
    return np.concatenate([piece.values for _, piece in audio.pieces])


def event(kind, **fields):
    return f"data: {json.dumps({'type': f'speech.audio.{kind}'} | fields)}\r\n\r\n".encode()


def delta(data, **fields):
    return event("delta", audio=base64.b64encode(data).decode(), **fields)


def chunk(data=None, finish_reason=None, **fields):
    audio = data and {"data": base64.b64encode(data).decode()} | fields
    whole = {"object": "audio.speech.chunk", "audio": audio, "finish_reason": finish_reason}
    return f"data: {json.dumps(whole)}\n\n".encode()


def encoded(container_format):
    """Return what a streaming muxer writes for each of three seconds, and then at its end."""
    file, ends = io.BytesIO(), [0]
    options = {"page_duration": "100000", "flush_packets": "1"}
    with av.open(file, "w", container_format, container_options=options) as container:
        stream = container.add_stream(CODECS[container_format], rate=RATE, layout="mono")
        for index, second in enumerate(TONE.reshape(3, 1, -1)):
            frame = av.AudioFrame.from_ndarray(second, format="s16", layout="mono")
            frame.sample_rate, frame.pts = RATE, index * RATE
            container.mux(stream.encode(frame))
            ends.append(file.tell())
        container.mux(stream.encode(None))
    return [file.getvalue()[start:end] for start, end in itertools.pairwise([*ends, None])]


@pytest.mark.parametrize("container_format", CODECS)
def test_compressed_audio_is_dated_by_its_bytes_and_not_by_the_decoders_reading(container_format):
    audio = decode(encoded(container_format), asked="mp3")
    seconds = [sum(len(p.values) / p.rate for i, p in audio.pieces if i <= n) for n in range(4)]
    # Encoders hold a little back, and pad the end.
    assert seconds[:3] == pytest.approx([0.88, 1.88, 2.88], abs=0.13)
    assert seconds[3] == pytest.approx(3, abs=0.1)
    assert heard(audio).std() == pytest.approx(0.3 / 2**0.5, rel=0.1)
    assert not audio.is_rate_assumed


@pytest.mark.parametrize("container_format", CODECS)
def test_one_compressed_file_after_another_is_heard_whole(container_format):
    audio = decode([b"".join(encoded(container_format))] * 2, asked="mp3")
    seconds = [len(piece.values) / piece.rate for _, piece in audio.pieces]
    assert seconds == pytest.approx([3, 3], abs=0.15)


def test_an_ogg_page_is_not_heard_before_its_last_byte():
    first, *rest = encoded("opus")
    whole, cut = decode([first, *rest]), decode([first[:-1], first[-1:], *rest])
    assert len(cut.pieces[0][1].values) < len(whole.pieces[0][1].values)


@given(st.sampled_from(["events", "gzip"]), st.lists(st.integers(0, 1200), max_size=8))
def test_layers_decode_the_same_wherever_the_network_cuts_them(layer, cuts):
    data, headers = {
        "events": (b": hi\n\n" + delta(PCM[:101]) + delta(PCM[101:]) + event("done"), EVENTS),
        "gzip": (gzip.compress(wav_header(0) + PCM), {"content-encoding": "gzip"}),
    }[layer]
    blocks = [data[start:end] for start, end in itertools.pairwise([0, *sorted(cuts), None])]
    assert (heard(decode(blocks, headers)) * 2**15).tolist() == TONE[:300].tolist()


def test_an_event_is_heard_when_it_is_whole():
    one = delta(PCM)
    audio = decode([one[:50], one[50:], one, b"data: [DONE]"], EVENTS)
    assert [(index, len(piece.values)) for index, piece in audio.pieces] == [(1, 300), (2, 300)]


@pytest.mark.parametrize(
    ("headers", "rate", "length"),
    [
        ({}, None, 300),
        ({"content-type": "audio/pcm; rate=16000"}, 16_000, 300),
        ({"x-sample-rate": "44100"}, 44_100, 300),
        ({"x-audio-sample-rate": "48000", "x-audio-channels": "2"}, 48_000, 150),
        ({"x-sample-rate": "0"}, None, 300),
    ],
)
def test_the_rate_of_pcm_is_read_or_else_assumed(headers, rate, length):
    audio = decode([PCM], headers, "pcm")
    ((_, piece),) = audio.pieces
    assert (piece.rate, len(piece.values), audio.is_rate_assumed) == (
        rate or RATE,
        length,
        not rate,
    )


@pytest.mark.parametrize(
    ("data", "rate", "length"),
    [
        (delta(PCM, sample_rate=48_000, channels=2) + event("done", truncated=False), 48_000, 150),
        (chunk(PCM, sample_rate=44_100) + chunk(finish_reason="stop"), 44_100, 300),
        (chunk(wav_header(600, rate=8000) + PCM) * 2 + b"data: [DONE]\n\n", 8000, 600),
    ],
    ids=["vllm-omni", "sglang-omni's PCM", "sglang-omni's WAV"],
)
def test_events_give_their_own_format(data, rate, length):
    audio = decode([data], EVENTS, "pcm")
    assert {piece.rate for _, piece in audio.pieces} == {rate}
    assert (len(heard(audio)), audio.is_rate_assumed) == (length, False)


@pytest.mark.parametrize(
    ("container_format", "first_audio"),
    [("opus", rb"(?s)(?<=OpusTags).*?(?=OggS)"), ("flac", rb"(?=\xff\xf8)")],
)
def test_headers_without_audio_are_called_that(container_format, first_audio):
    data = b"".join(encoded(container_format))
    with pytest.raises(RequestFailed, match="has headers, and no audio"):
        decode([data[: re.search(first_audio, data).end()]], asked=container_format)


@pytest.mark.parametrize(
    ("data", "headers", "kind"),
    [
        (delta(PCM), EVENTS, "cut stream"),
        (delta(PCM) + event("done", truncated=True), EVENTS, "cut stream"),
        (chunk(PCM), EVENTS, "cut stream"),
        (chunk(PCM) + chunk(finish_reason="length"), EVENTS, "cut stream"),
        (delta(PCM, channels=1) + delta(PCM, channels=2) + event("done"), EVENTS, "not audio"),
        (delta(PCM) + event("error", error="out of memory"), EVENTS, "server error"),
        (event("delta", audio="?!") + event("done"), EVENTS, "not audio"),
        (event("done"), EVENTS, "not audio"),
        (PCM, {"x-audio-truncated": "true"}, "cut stream"),
        (gzip.compress(PCM)[:-9], {"content-encoding": "gzip"}, "cut stream"),
        (PCM, {"content-encoding": "br"}, "not audio"),
        (b"#EXTM3U\n#EXTINF:1,\nnothing.mp3\n", {"content-type": "audio/mpeg"}, "not audio"),
        (wav_header(600) + PCM + wav_header(600, rate=8000) + PCM, {}, "not audio"),
    ],
    ids=range(13),
)
def test_a_damaged_answer_is_a_failure_of_its_kind(data, headers, kind):
    with pytest.raises(RequestFailed) as caught:
        decode([data], headers, "pcm")
    assert caught.value.kind == kind
