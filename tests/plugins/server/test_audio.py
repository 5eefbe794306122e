import itertools
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench import InputError, RequestFailed, audio
from bench.audio import Encoding
from bench_server.endpoint import Endpoint
from speech_server import wav_header

VALUES = np.arange(-50, 50) * 300
PCM = VALUES.astype("<i2").tobytes()
TAGS = b"LIST" + struct.pack("<I", 5) + b"INFOx\0"
STREAMS = {
    "bare": PCM,
    "whole": wav_header(200) + PCM,
    "no length": wav_header(0) + PCM,
    "the greatest length": wav_header(2**32 - 1) + PCM,
    "the first chunk's length": wav_header(20) + PCM,
    "tags before": wav_header(200)[:36] + TAGS + wav_header(200)[36:] + PCM,
    "tags after": wav_header(200) + PCM + TAGS,
    "file after file": wav_header(80) + PCM[:80] + wav_header(120) + PCM[80:],
    "a header for each chunk": b"".join(wav_header(2**32 - 1) + PCM[n : n + 100] for n in (0, 100)),
    "empty headers": wav_header(0) + PCM[:80] + wav_header(0) + PCM[80:],
    "stereo": wav_header(400, channels=2) + VALUES.repeat(2).astype("<i2").tobytes(),
    "24 bits": wav_header(300, bits=24) + b"".join(b"\0" + struct.pack("<h", v) for v in VALUES),
    "extensible": wav_header(200)[:16]
    + struct.pack("<IHHI6xH8xH14x", 40, 0xFFFE, 1, 24_000, 16, 1)
    + wav_header(200)[36:]
    + PCM,
    "floats": wav_header(400, bits=32, code=3) + (VALUES / 2**15).astype("<f4").tobytes(),
}


def decode(data, cuts=(), bare=None, marks_its_end=True):
    blocks = (data[start:end] for start, end in itertools.pairwise([0, *sorted(cuts), None]))
    chunks = audio.decode(filter(None, blocks), bare, marks_its_end=marks_its_end)
    return np.concatenate([np.zeros(0, np.float32), *(chunk.values for chunk in chunks)])


@given(st.sampled_from(list(STREAMS)), st.lists(st.integers(0, 300), max_size=12))
def test_a_stream_decodes_the_same_wherever_the_network_cuts_it(name, cuts):
    assert decode(STREAMS[name], cuts, Encoding(24_000)).tolist() == (VALUES / 2**15).tolist()


@pytest.mark.parametrize("name", STREAMS)
def test_a_stream_decodes_byte_by_byte(name):
    assert len(decode(STREAMS[name], range(500), Encoding(24_000))) == len(VALUES)


@pytest.mark.parametrize("header", [wav_header(0), wav_header(200), b""])
def test_the_first_sample_comes_as_soon_as_it_is_whole(header):
    blocks = filter(None, [header, b"\1", b"\1", b"later!"])
    first = next(audio.decode(blocks, Encoding(24_000), marks_its_end=True))
    assert (first.values.size, list(blocks)) == (1, [b"later!"])


def test_samples_that_spell_riff_are_samples():
    assert len(decode(wav_header(0) + PCM + b"RIFF" + PCM + b"RI", range(500))) == 203


def test_a_true_length_shows_a_cut_that_the_transport_would_hide():
    assert len(decode(wav_header(2**32 - 1) + PCM, marks_its_end=False)) == 100
    with pytest.raises(RequestFailed, match="shorter than its header"):
        decode(wav_header(400) + PCM, marks_its_end=False)


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (wav_header(0) + PCM[:-1], "cut stream"),
        (wav_header(0)[:30], "cut stream"),
        (b"ID3\4" + PCM, "not audio"),
        (PCM, "not audio"),
        (wav_header(200, bits=8, code=7) + PCM, "not audio"),
    ],
    ids=["in a sample", "in the header", "MP3", "no header", "mu-law"],
)
def test_what_is_not_whole_audio_is_a_failure(data, kind):
    with pytest.raises(RequestFailed) as caught:
        decode(data)
    assert caught.value.kind == kind


@given(st.integers(0, 60), st.binary(max_size=30))
def test_a_damaged_header_is_decoded_or_refused(keep, junk):
    try:
        assert decode(STREAMS["whole"][:keep] + junk).dtype == np.float32
    except RequestFailed as error:
        assert error.kind in ("cut stream", "not audio")


@pytest.mark.parametrize("path", ["", "/", "/v1", "/v1/", "/v1/audio/speech"])
def test_an_address_may_be_the_root_or_the_route(path):
    assert Endpoint.parse(f"http://127.0.0.1:8880{path}").path == "/v1/audio/speech"


@pytest.mark.parametrize(
    "url", ["127.0.0.1:8880", "file:///x", "http://", "http://127.0.0.1:x", "http://a:b@127.0.0.1"]
)
def test_a_bad_address_is_refused(url):
    with pytest.raises(InputError, match="`url`"):
        Endpoint.parse(url)
