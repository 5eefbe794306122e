"""Undoes an answer's layers, and keeps track of the block of bytes that completed each piece."""

import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from bench import Output, RequestFailed, audio
from bench_server.decoding import compressed, events
from bench_server.quoting import quote

MOST_BYTES = 256 << 20

_EVENTS = "text/event-stream"
_NOT_AUDIO = re.compile(r"text/|application/(?:\S+\+)?(?:json|xml)")
_COMPRESSED = re.compile(r"(?:audio|application)/(?:x-)?(?:mpeg|mp3|aac|ogg|opus|flac)")
_BARE = re.compile(r"audio/(?:x-)?(?:pcm|raw)")
_EITHER_ZLIB_OR_GZIP = 32 + zlib.MAX_WBITS

Pieces = list[tuple[int, Output]]
"""Each piece of audio, after the index of the block that completed it."""


@dataclass(frozen=True)
class Audio:
    pieces: Pieces
    is_rate_assumed: bool = False


@dataclass(frozen=True)
class Answer:
    """All that is known of an HTTP answer before its body."""

    headers: Mapping[str, str]
    """By lower-case name."""
    asked_format: str
    assumed_rate: int
    is_chunked: bool

    @property
    def media_type(self) -> str:
        return self.headers.get("content-type", "").lower()

    @property
    def may_be_audio(self) -> bool:
        return self.media_type.startswith(_EVENTS) or not _NOT_AUDIO.match(self.media_type)

    def decode(self, blocks: Sequence[bytes]) -> Audio:
        if self.headers.get("x-audio-truncated", "").lower() in ("true", "1"):
            raise RequestFailed(*events.TRUNCATED)
        blocks = _inflated(blocks, self.headers.get("content-encoding", "identity").lower())
        has_events = self.media_type.startswith(_EVENTS)
        stream = events.audio_of(blocks) if has_events else events.Stream(blocks)
        blocks = stream.blocks
        data = b"".join(blocks)
        is_wav, says_bare = data.startswith(b"RIFF"), bool(_BARE.match(self.media_type))
        is_named = _COMPRESSED.match(self.media_type) or self.asked_format in compressed.FORMATS
        if data.startswith(compressed.MARKS) or (data and is_named and not (is_wav or says_bare)):
            return Audio(whole(compressed.decode(blocks)))
        rate = self._number(
            stream.rate, "rate", "x-sample-rate", "x-audio-sample-rate", digits="{3,5}"
        )
        channels = self._number(stream.channels, "channels", "x-audio-channels", digits="?")
        bare = audio.Encoding(rate or self.assumed_rate, channels or 1)
        may_be_bare = self.asked_format == "pcm" or says_bare or has_events
        pieces = uncompressed(blocks, bare if may_be_bare else None, self.is_chunked or has_events)
        return Audio(pieces, is_rate_assumed=not (is_wav or rate))

    def _number(self, of_events: object, parameter: str, *names: str, digits: str) -> int | None:
        """Take the events' word, or a parameter of the content type, or one of the headers."""
        said = [str(of_events), *re.findall(rf"{parameter}=\"?(\d+)", self.media_type)]
        said += [self.headers.get(name, "").strip() for name in names]
        return next((int(text) for text in said if re.fullmatch(rf"[1-9]\d{digits}", text)), None)


def uncompressed(
    blocks: Sequence[bytes], bare: audio.Encoding | None, marks_its_end: bool
) -> Pieces:
    """The decoder reads no further than it must, so the block last taken completed the piece."""
    taken = 0

    def counted() -> Iterator[bytes]:
        nonlocal taken
        for index, block in enumerate(blocks):
            if block:
                taken = index
                yield block

    remedy = "Try another `format`." if bare else "Try `format=pcm`."
    pieces = audio.decode(counted(), bare, marks_its_end=marks_its_end, remedy=remedy)
    return whole([(taken, piece) for piece in pieces])


def whole(pieces: Pieces) -> Pieces:
    if not pieces:
        raise RequestFailed("not audio", "The answer holds no samples.")
    if len({piece.rate for _, piece in pieces}) > 1:
        raise RequestFailed("not audio", "The sample rate changes within the answer.")
    return pieces


def limited(blocks: Iterator[bytes]) -> Iterator[bytes]:
    received = 0
    for block in blocks:
        if (received := received + len(block)) > MOST_BYTES:
            raise RequestFailed("endless", f"The answer passed {MOST_BYTES >> 20} MiB.")
        yield block


def _inflated(blocks: Sequence[bytes], coding: str) -> Sequence[bytes]:
    if coding in ("identity", ""):
        return blocks
    if coding not in ("gzip", "x-gzip", "deflate"):
        raise RequestFailed(
            "not audio",
            "The answer is compressed in a way that was not asked for.",
            "Have the server send gzip, or no Content-Encoding.",
            quote=quote(coding),
        )
    inflater = zlib.decompressobj(_EITHER_ZLIB_OR_GZIP)
    try:
        inflated = list(limited(inflater.decompress(block, MOST_BYTES + 1) for block in blocks))
    except zlib.error:
        raise RequestFailed("not audio", f"The answer is not {coding}, as it claims.") from None
    if not inflater.eof or inflater.unused_data:
        raise RequestFailed("cut stream", f"The answer is not one whole {coding} stream.")
    return inflated
