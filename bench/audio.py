"""Decodes PCM and WAV as they arrive, for backends that receive bytes. It imports NumPy.

The `wave` module would trust a streamed header's length.
"""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bench._api.errors import RequestFailed
from bench._api.output import Output

__all__ = ["Encoding", "decode"]

_INTEGER, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_LONGEST_HEADER = 1 << 20
_AFTER_THE_SAMPLES = (b"LIST", b"id3 ", b"ID3 ", b"JUNK", b"RIFF")
_OTHER_FORMATS = {b"ID3": "MP3", b"OggS": "Ogg", b"fLaC": "FLAC"}
_MAYBE_A_FILE = re.compile(rb"R(?:IFF|(?:IF?)?\Z)")
_PLACEHOLDER_FROM = 1 << 28


@dataclass(frozen=True)
class Encoding:
    rate: int
    channels: int = 1
    width: int = 2
    is_float: bool = False

    @property
    def frame_bytes(self) -> int:
        return self.channels * self.width

    def decode(self, data: bytes) -> Output:
        if self.is_float:
            values = np.frombuffer(data, f"<f{self.width}")
        elif self.width == 2:
            values = np.frombuffer(data, "<i2") * np.float32(2**-15)
        else:  # Any width becomes the upper bytes of a 32-bit integer.
            wide = np.zeros((len(data) // self.width, 4), np.uint8)
            wide[:, 4 - self.width :] = np.frombuffer(data, np.uint8).reshape(-1, self.width)
            values = wide.view("<i4")[:, 0] / 2**31
        if self.channels > 1:
            values = values.reshape(-1, self.channels).mean(axis=1)
        return Output(values.astype(np.float32, copy=False), self.rate)


def decode(
    blocks: Iterator[bytes], bare: Encoding | None, *, marks_its_end: bool, remedy: str = ""
) -> Iterator[Output]:
    """Yield samples as soon as they are whole.

    What is not WAV is taken to have the `bare` encoding, if there is one. Unless the transport
    marks its end, only a WAV header can show that the audio was cut short. `remedy` tells the
    user how to get one of the two formats.
    """
    stream = _Stream(blocks)
    if stream.starts_with(b"RIFF"):
        yield from _wav(stream, marks_its_end)
    elif other := next((n for mark, n in _OTHER_FORMATS.items() if stream.starts_with(mark)), None):
        raise RequestFailed("not audio", f"The answer is {other}.", remedy)
    elif bare:
        yield from _samples(stream, bare)
        yield from _wav(stream, marks_its_end)
    elif stream.has(1):
        raise RequestFailed("not audio", "The answer is not WAV.", remedy)


class _Stream:
    """Waits for no more bytes than it is asked about, so that it never delays a sample."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = blocks
        self.at_hand = bytearray()

    def has(self, count: int) -> bool:
        while len(self.at_hand) < count and (block := next(self._blocks, b"")):
            self.at_hand += block
        return len(self.at_hand) >= count

    def starts_with(self, mark: bytes) -> bool:
        return all(self.has(n + 1) and self.at_hand[n] == byte for n, byte in enumerate(mark))

    def starts_a_file(self) -> bool:
        return self.starts_with(b"RIFF") and self.has(12) and self.at_hand[8:12] == b"WAVE"

    def take(self, count: int) -> bytes:
        if not self.has(count):
            raise RequestFailed("cut stream", "The audio ends inside a sample or its header.")
        taken = bytes(self.at_hand[:count])
        del self.at_hand[:count]
        return taken


def _wav(stream: _Stream, marks_its_end: bool) -> Iterator[Output]:
    encoding = None
    while stream.has(1):
        name, size = struct.unpack("<4sI", stream.take(8))
        if name == b"RIFF":  # Some servers stream one whole file after another.
            stream.take(4)
        elif name == b"data" and encoding:
            yield from _data(stream, encoding, size, marks_its_end)
        elif name == b"data" or size > _LONGEST_HEADER:
            raise RequestFailed("not audio", "The WAV header is damaged.")
        else:
            chunk = stream.take(size)
            encoding = _encoding(chunk) if name == b"fmt " else encoding
            stream.take(size % 2 and stream.starts_with(b"\0"))


def _data(stream: _Stream, encoding: Encoding, size: int, marks_its_end: bool) -> Iterator[Output]:
    """A streamed header promises no samples, or its first chunk's, or as many as it can count."""
    owed = size // encoding.frame_bytes
    for chunk in _samples(stream, encoding, most=owed):
        owed -= len(chunk.values)
        yield chunk
    if owed and size < _PLACEHOLDER_FROM and not marks_its_end:
        raise RequestFailed("cut stream", "The audio is shorter than its header says.")
    padding = b"\0" * (size % 2 * (not owed))
    is_over = any(stream.starts_with(padding + name) for name in _AFTER_THE_SAMPLES)
    if is_over or (padding and stream.starts_with(padding) and not stream.has(2)):
        stream.take(len(padding))
    else:
        yield from _samples(stream, encoding)


def _samples(stream: _Stream, encoding: Encoding, most: int = 2**63) -> Iterator[Output]:
    """Stop at the next WAV header: some servers begin each chunk with one that has no length."""
    frame = encoding.frame_bytes
    while most and stream.has(1) and not stream.starts_a_file():
        header = _MAYBE_A_FILE.search(stream.at_hand, 1)
        count = min(most, max(1, (header.start() if header else len(stream.at_hand)) // frame))
        most -= count
        yield encoding.decode(stream.take(count * frame))


def _encoding(chunk: bytes) -> Encoding:
    code, channels, rate, bits, inner_code = struct.unpack_from(
        "<HHI6xH8xH", chunk.ljust(26, b"\0")
    )
    code = inner_code if code == _EXTENSIBLE else code
    widths = {_INTEGER: (16, 24, 32), _FLOAT: (32, 64)}.get(code, ())
    if bits not in widths or not channels or not 0 < rate < 1e6:
        raise RequestFailed(
            "not audio",
            "The WAV's encoding cannot be read.",
            "Try 16-bit PCM.",
            quote=f"format {code}, {channels} channels of {bits} bits at {rate} Hz",
        )
    return Encoding(rate, channels, bits // 8, is_float=code == _FLOAT)
