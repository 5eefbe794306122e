"""Decodes PCM and WAV as they arrive. The `wave` module would trust a streamed header's length."""

import struct
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bench import RequestFailed

_INTEGER, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_LONGEST_HEADER = 1 << 20
_AFTER_THE_SAMPLES = (b"LIST", b"id3 ", b"ID3 ", b"JUNK", b"RIFF")
_OTHER_FORMATS = {b"ID3": "MP3", b"OggS": "Ogg", b"fLaC": "FLAC"}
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

    def decode(self, data: bytes) -> NDArray[np.float32]:
        if self.is_float:
            values = np.frombuffer(data, f"<f{self.width}")
        else:  # Any width becomes the upper bytes of a 32-bit integer.
            wide = np.zeros((len(data) // self.width, 4), np.uint8)
            wide[:, 4 - self.width :] = np.frombuffer(data, np.uint8).reshape(-1, self.width)
            values = wide.view("<i4") / 2**31
        return np.asarray(values.reshape(-1, self.channels).mean(axis=1), np.float32)


class Decoder:
    """Goes by what the bytes are, and takes them as bare samples only if given their encoding."""

    def __init__(self, bare: Encoding | None) -> None:
        self.encoding: Encoding | None = None
        self._bare = bare
        self._pending = bytearray()
        self._promised: int | None = None
        """The bytes that the header still promises. Streams promise none, too few or too many."""
        self._is_between_chunks = False
        self._has_begun = False

    @property
    def lacks_promised_samples(self) -> bool:
        return 0 < (self._promised or 0) < _PLACEHOLDER_FROM

    def feed(self, data: bytes, *, is_last: bool = False) -> NDArray[np.float32]:
        """Return the samples that are complete by now."""
        self._pending += data
        pieces = [np.zeros(0, np.float32)]
        while (piece := self._step(is_last)) is not None:
            pieces.append(piece)
        is_padding = self._promised == 0 and self._pending == b"\0"
        is_trailer = self._is_between_chunks and self._promised == 0
        if is_last and self._pending and not is_padding and not is_trailer:
            raise RequestFailed("cut stream", "The audio ends inside a sample or its header.")
        return np.concatenate(pieces)

    def _step(self, is_last: bool) -> NDArray[np.float32] | None:
        """Use up a header, a chunk or some samples. None means that more bytes are needed."""
        pending, nothing = self._pending, np.zeros(0, np.float32)
        if self._is_between_chunks:
            return nothing if self._skip_chunk() else None
        if not self._has_begun:
            return nothing if self._begin(is_last) else None
        assert self.encoding is not None
        if self._promised == 0:  # Either the file goes on with tags, or the promise was false.
            start = bytes(pending[:5])
            ahead = start[1:] if start[:1] == b"\0" else start[:4]
            if ahead in _AFTER_THE_SAMPLES:
                del pending[: start.index(ahead)]
                self._is_between_chunks = True
                return nothing
            if any(name.startswith(ahead) for name in _AFTER_THE_SAMPLES) and (
                not is_last or len(pending) < 2
            ):
                return None
            self._promised = None
        size = len(pending) if self._promised is None else min(len(pending), self._promised)
        size -= size % self.encoding.frame_bytes
        if not size:
            return None
        samples = self.encoding.decode(bytes(pending[:size]))
        del pending[:size]
        self._promised = None if self._promised is None else self._promised - size
        return samples

    def _begin(self, is_last: bool) -> bool:
        start = bytes(self._pending[:4])
        if not start or (
            len(start) < 4 and not is_last and (b"RIFF".startswith(start) or not self._bare)
        ):
            return False
        other = next((name for mark, name in _OTHER_FORMATS.items() if start.startswith(mark)), "")
        if start != b"RIFF" and (other or not self._bare):
            raise RequestFailed(
                "not audio", f"The answer is {other or 'not WAV'}.", "Try another `format`."
            )
        self._has_begun, self._is_between_chunks = True, start == b"RIFF"
        self.encoding = None if self._is_between_chunks else self._bare
        return True

    def _skip_chunk(self) -> bool:
        pending = self._pending
        if len(pending) < 8:
            return False
        name, size = struct.unpack_from("<4sI", pending)
        if name == b"data":
            if self.encoding is None:
                raise RequestFailed("not audio", "The WAV header names no format.")
            self._promised = size - size % self.encoding.frame_bytes or None
            self._is_between_chunks = False
            size = 0
        elif name == b"RIFF":  # Some servers stream one whole file after another.
            size = 4
        elif size > _LONGEST_HEADER:
            raise RequestFailed("not audio", "The WAV header is damaged.")
        if len(pending) < 8 + size + size % 2:
            return False
        if name == b"fmt ":
            self.encoding = _encoding(bytes(pending[8 : 8 + size]))
        del pending[: 8 + size + size % 2]
        return True


def _encoding(chunk: bytes) -> Encoding:
    code, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", chunk.ljust(26, b"\0"))
    if code == _EXTENSIBLE:
        (code,) = struct.unpack_from("<H", chunk.ljust(26, b"\0"), 24)
    widths = {_INTEGER: (16, 24, 32), _FLOAT: (32, 64)}.get(code, ())
    if bits not in widths or not channels or not 0 < rate < 1e6:
        raise RequestFailed(
            "not audio", f"The WAV has format {code} with {bits} bits at {rate} Hz.", "Try PCM."
        )
    return Encoding(rate, channels, bits // 8, is_float=code == _FLOAT)
