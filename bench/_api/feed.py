"""Text that arrives a few letters at a time."""

import time
from collections import deque
from collections.abc import Iterable


class Feed:
    """The pieces of a text, each given once it is due. It serves `for` and `async for`."""

    def __init__(self, pieces: Iterable[tuple[float, str]]) -> None:
        """Each piece comes after the milliseconds from now at which it is due."""
        now = time.perf_counter()
        self._pieces = deque((now + ms / 1000, piece) for ms, piece in pieces)

    @classmethod
    def whole(cls, text: str) -> "Feed":
        return cls([(0, text)])

    def __iter__(self) -> "Feed":
        return self

    def __next__(self) -> str:
        if not self._pieces:
            raise StopIteration
        if wait_s := self._wait_s():
            time.sleep(wait_s)
        return self._pieces.popleft()[1]

    def __aiter__(self) -> "Feed":
        return self

    async def __anext__(self) -> str:
        import asyncio  # Importing it above would lengthen the start of every worker.

        if not self._pieces:
            raise StopAsyncIteration
        await asyncio.sleep(self._wait_s())
        return self._pieces.popleft()[1]

    def _wait_s(self) -> float:
        return max(0.0, self._pieces[0][0] - time.perf_counter())
