"""Replays work from a recording, one for each shape, through buffers that never move."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from torch import Tensor

from bench import Fallback

_TOLERANCE = 1e-2  # Rounding differs by far less, and another input by about 1.


@dataclass(frozen=True)
class Recording:
    replay: Callable[[], object]
    outputs: Sequence[Tensor]
    """Each replay writes these again, and may overwrite those of any other recording."""
    held_bytes: int = 0


Work = Callable[[Sequence[Tensor]], Sequence[Tensor]]
Capture = Callable[[Callable[[], Sequence[Tensor]]], Recording]


class Replays:
    def __init__(self, capture: Capture) -> None:
        self._capture = capture
        self._recorded: dict[object, tuple[list[Tensor], Recording]] = {}
        self.replays = 0
        self.capture_ms = 0.0
        self.held_bytes = 0

    def run(self, name: str, work: Work, inputs: Sequence[Tensor]) -> list[Tensor]:
        """Return what `work(inputs)` would. It is recorded when its name or shapes are new."""
        values = [value.contiguous() for value in inputs]
        key = (name, *(value.shape for value in values))
        if key not in self._recorded:
            self._recorded[key] = self._record(work, values)
        buffers, recording = self._recorded[key]
        for buffer, value in zip(buffers, values, strict=True):
            buffer.copy_(value)
        recording.replay()
        self.replays += 1
        return [output.clone() for output in recording.outputs]

    def check(self, name: str, work: Work, inputs: Sequence[Tensor]) -> list[Tensor]:
        """Replay, and raise `Fallback` unless doing the work directly gives the same."""
        replayed = self.run(name, work, inputs)
        for got, wanted in zip(replayed, work(inputs), strict=True):
            if not (got - wanted).float().norm() <= _TOLERANCE * wanted.float().norm():
                shapes = " ".join(str(list(value.shape)) for value in inputs)
                raise Fallback(f"The graph of `{name}` for {shapes} does not follow its input.")
        return replayed

    @property
    def captures(self) -> int:
        return len(self._recorded)

    def _record(self, work: Work, values: Sequence[Tensor]) -> tuple[list[Tensor], Recording]:
        start = time.perf_counter()
        # Made outside the capture, or they would lie in the pool that other graphs write to.
        buffers = [value.clone() for value in values]
        recording = self._capture(lambda: work(buffers))
        self.capture_ms += (time.perf_counter() - start) * 1000
        self.held_bytes += recording.held_bytes + sum(buffer.nbytes for buffer in buffers)
        return buffers, recording
