"""MP3, Opus, AAC and FLAC, through PyAV."""

import bisect
import io
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench import Output, RequestFailed
from bench_server.quoting import quote

FORMATS = ("mp3", "opus", "aac", "flac")
MARKS = (b"ID3", b"OggS", b"fLaC")
INSTALL = "Run `pip install av`, or ask for `format=pcm`."

# FFmpeg also reads playlists, which would have it open whatever the answer names.
_CONTAINERS = {"format_whitelist": "mp3,ogg,aac,flac"}
_OGG_PAGE = b"OggS\0"
_FLAC_FILE = re.compile(rb"(?=fLaC[\x00\x80]\x00\x00\x22)")
_MOST_SAMPLES = 128 << 20
_ENCODER = "Check that the server flushes its encoder, or try `format=pcm`."


def is_available() -> bool:
    return find_spec("av") is not None


def decode(blocks: Sequence[bytes]) -> list[tuple[int, Output]]:
    """Return the audio that each block completes.

    FFmpeg reads ahead, so a frame is dated by its place in the bytes and not by when it comes out.
    """
    if not is_available():
        raise RequestFailed("not audio", "The answer is compressed, which takes PyAV.", INSTALL)
    import av

    ends = list(itertools.accumulate(map(len, blocks)))
    frames: dict[tuple[int, int], list[NDArray[Any]]] = defaultdict(list)
    data, samples, complaint = b"".join(blocks), 0, ""
    try:
        for end, frame in _frames(data):
            if (samples := samples + frame.samples) > _MOST_SAMPLES:
                raise RequestFailed("endless", f"The answer passed {_MOST_SAMPLES:,} samples.")
            frames[bisect.bisect_left(ends, end), frame.sample_rate].append(_mono(frame))
    except (av.FFmpegError, IndexError, UnicodeError) as error:
        complaint = quote(error)
    if complaint or not frames:
        raise RequestFailed("not audio", *_why_undecoded(data, bool(frames)), quote=complaint)
    return [(index, Output(np.concatenate(each), rate)) for (index, rate), each in frames.items()]


def _why_undecoded(data: bytes, has_audio: bool) -> tuple[str, str]:
    if has_audio:
        return "The compressed audio is damaged after its start.", _ENCODER
    if data.startswith(MARKS):
        return "The stream has headers, and no audio that can be decoded.", _ENCODER
    return "The answer is not MP3, Opus, AAC or FLAC.", "Try `format=pcm`."


def _frames(data: bytes) -> Iterator[tuple[int, Any]]:
    """Yield each frame after the count of bytes that a player needs for it."""
    start = 0
    # FFmpeg misplaces the frames around the seam of two FLAC files.
    for file in _FLAC_FILE.split(data) if data.startswith(b"fLaC") else [data]:
        yield from ((start + end, frame) for end, frame in (_of_file(file) if file else ()))
        start += len(file)


def _of_file(data: bytes) -> Iterator[tuple[int, Any]]:
    import av

    with av.open(io.BytesIO(data), "r", container_options=_CONTAINERS) as container:
        end = 0
        for packet in container.demux(container.streams.audio[0]):
            if packet.pos is not None and container.format.name == "ogg":
                # The position is that of its page, which has a checksum and so is needed whole.
                next_page = data.find(_OGG_PAGE, packet.pos + 1)
                end = max(end, next_page if next_page > 0 else len(data))
            elif packet.pos is not None:
                end = max(end, min(packet.pos + packet.size, len(data)))
            # As a player does, pass over such things as the tags between two joined files.
            with suppress(av.InvalidDataError):
                yield from ((end, frame) for frame in packet.decode())


def _mono(frame: Any) -> NDArray[Any]:
    values = frame.to_ndarray()
    if not frame.format.is_planar:
        values = values.reshape(frame.samples, -1).T
    full_scale = 1 if values.dtype.kind == "f" else np.iinfo(values.dtype).max + 1
    return np.asarray(values.mean(axis=0) / full_scale, np.float32)
