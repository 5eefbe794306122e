"""Runs async functions on one event loop, which lasts as long as the process, as an app's does."""

import asyncio
from collections import deque
from collections.abc import AsyncIterable, Awaitable, Iterator
from typing import Any

_loop = asyncio.new_event_loop()
asyncio.set_event_loop(_loop)


def result_of(awaitable: Awaitable[Any]) -> Any:
    return _loop.run_until_complete(awaitable)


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
            _loop.stop()

    task = _loop.create_task(read())
    while not task.done():
        _loop.run_forever()
        while ready:
            yield ready.popleft()
    task.result()
