"""Makes one request of an engine, and dates what comes back."""

import time
from collections.abc import Iterator
from typing import Any

from bench._api.engine import Engine
from bench._api.output import Decoded, Deferred, Encoded, Output


class Answer:
    """Making one is the work that is timed. `output` does the rest, once the clock has stopped."""

    def __init__(self, engine: Engine, requests: list[Any], start: int) -> None:
        self.chunks: list[tuple[float, int]] = []
        """When each chunk of a stream came, in milliseconds since `start`, and its length."""
        self.prefill_ms: float | None = None
        self.steps: int | None = None
        self._pieces: list[Output] = []
        self._produced = produced = (
            engine.synthesize(requests[0]) if len(requests) == 1 else _in_turn(engine, requests)
        )
        if isinstance(produced, Encoded):
            self._blocks = [(ms_since(start), block) for block in produced.blocks]
        elif not isinstance(produced, Output | Deferred):
            for chunk in produced:
                if isinstance(chunk, Decoded):
                    self.prefill_ms = self.prefill_ms or ms_since(start)
                    self.steps = (self.steps or 0) + chunk.steps
                    continue
                self.chunks.append((ms_since(start), int(chunk.values.size)))
                # The engine may write its next chunk into the same buffer.
                self._pieces.append(Output(chunk.values.copy(), chunk.rate, chunk.kind))

    def output(self) -> Output:
        import numpy as np  # It is the backend's to import, on the clock.

        produced, pieces = self._produced, self._pieces
        if isinstance(produced, Encoded):
            for index, piece in produced.decode([block for _, block in self._blocks]):
                self.chunks.append((self._blocks[index][0], int(piece.values.size)))
                pieces.append(piece)
        elif isinstance(produced, Output | Deferred):
            pieces = [produced.convert() if isinstance(produced, Deferred) else produced]
        if not pieces:
            raise ValueError("the backend produced no output")
        values = np.concatenate([piece.values.ravel() for piece in pieces])
        return Output(values, pieces[0].rate, pieces[0].kind)


def _in_turn(engine: Engine, requests: list[Any]) -> Iterator[Output | Decoded]:
    for request in requests:
        produced = engine.synthesize(request)
        if isinstance(produced, Deferred):
            produced = produced.convert()
        if isinstance(produced, Output):
            engine.synchronize()
            yield produced
        else:
            yield from produced.chunks() if isinstance(produced, Encoded) else produced


def ms_since(start: int) -> float:
    return max(time.perf_counter_ns() - start, 1) / 1e6
