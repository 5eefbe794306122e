"""When each chunk of a stream came and how long it was, packed small.

Each run of chunks of one length is a list: that length, then for each chunk the microseconds
since the one before.
"""

from collections.abc import Iterable, Iterator
from typing import Annotated, NamedTuple

from msgspec import Meta

from bench._record.data import Count

Packed = tuple[Annotated[tuple[Count, ...], Meta(min_length=2)], ...]


class Chunk(NamedTuple):
    ms: float
    """Since the request began."""
    length: int | None
    """In samples or tokens. None in records that are older than this field."""


def pack(chunks: Iterable[tuple[float, int]]) -> Packed:
    runs: list[list[int]] = []
    last_us = 0
    for ms, length in chunks:
        if not runs or runs[-1][0] != length:
            runs.append([length])
        runs[-1].append(int(ms * 1000) - last_us)
        last_us = int(ms * 1000)
    return tuple(map(tuple, runs))


def unpack(packed: Packed) -> Iterator[Chunk]:
    now_us = 0
    for length, *waits_us in packed:
        for wait_us in waits_us:
            now_us += wait_us
            yield Chunk(now_us / 1000, length)
