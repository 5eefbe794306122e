"""Runs async functions on one event loop, which lasts as long as the process, as an app's does."""

import asyncio
from collections import deque
from collections.abc import AsyncIterable, Awaitable, Iterator
from contextlib import suppress
from typing import Any

from bench import RequestFailed

_loop = asyncio.new_event_loop()
asyncio.set_event_loop(_loop)
_under_way: "set[asyncio.Future[Any]]" = set()


def result_of(awaitable: Awaitable[Any]) -> Any:
    _under_way.add(task := asyncio.ensure_future(awaitable, loop=_loop))
    try:
        return _loop.run_until_complete(task)
    except asyncio.CancelledError:
        raise _cancelled() from None
    finally:
        _under_way.discard(task)


def items_of(source: AsyncIterable[Any]) -> Iterator[Any]:
    """One task reads them all, since timeouts and context variables belong to a task."""
    ready: deque[Any] = deque()

    async def read() -> None:
        try:
            async for item in source:
                ready.append(item)
                _loop.stop()
                await asyncio.sleep(0)
        finally:
            try:
                if close := getattr(source, "aclose", None):
                    await close()
            finally:
                _loop.stop()

    _under_way.add(task := _loop.create_task(read()))
    try:
        while not task.done():
            _loop.run_forever()
            while ready:
                yield ready.popleft()
    finally:
        cancel()
        while not task.done():
            _loop.run_forever()
    if task.cancelled():
        raise _cancelled()
    task.result()


def cancel() -> None:
    """Cancel the request once, from any thread. A second time would cut its clean-up short."""
    with suppress(KeyError):
        _loop.call_soon_threadsafe(_under_way.pop().cancel)


def _cancelled() -> RequestFailed:
    return RequestFailed("cancelled", "Its task was cancelled.")
