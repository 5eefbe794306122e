"""Replays each stage from a recording, one for each bucket, through buffers that never move."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from bench import Fallback
from bench.forms import Stage
from bench_torch.driver import RunStage

_TOLERANCE = 1e-2  # Rounding differs by far less, and another input by about 1.


@dataclass(frozen=True)
class Recording:
    replay: Callable[[], object]
    outputs: Sequence[Tensor]
    """Each replay writes these again, and may overwrite those of any other recording."""
    held_bytes: int = 0


Capture = Callable[[Callable[[], Sequence[Tensor]]], Recording]


class Replays:
    """A `RunStage`. Each recording also sums the bits of its inputs, to prove that it read them."""

    def __init__(self, run_directly: RunStage, capture: Capture, device: str) -> None:
        self._run_directly = run_directly
        self._capture = capture
        self._recorded: dict[object, tuple[list[Tensor], Recording]] = {}
        self._stale = torch.zeros((), dtype=torch.int64, device=device)
        self.replays = 0
        self.capture_ms = 0.0
        self.held_bytes = 0

    def __call__(
        self, stage: Stage, inputs: Sequence[Tensor], length: Tensor | None
    ) -> list[Tensor]:
        assert length is not None, "only padded stages have few enough shapes"
        values = [value.contiguous() for value in (*inputs, length)]
        key = (stage.name, *(value.shape for value in values))
        if key not in self._recorded:
            self._recorded[key] = self._record(stage, values)
        buffers, recording = self._recorded[key]
        for buffer, value in zip(buffers, values, strict=True):
            buffer.copy_(value)
        recording.replay()
        self.replays += 1
        *outputs, seen = recording.outputs
        self._stale += seen != _checksum(values)
        return [output.clone() for output in outputs]

    def checked(
        self, stage: Stage, inputs: Sequence[Tensor], length: Tensor | None
    ) -> list[Tensor]:
        """Replay, and raise `Fallback` unless running the stage directly gives the same."""
        replayed = self(stage, inputs, length)
        for got, wanted in zip(replayed, self._run_directly(stage, inputs, length), strict=True):
            if not (got - wanted).float().norm() <= _TOLERANCE * wanted.float().norm():
                raise Fallback(
                    f"The graph of `{stage.name}` at length {inputs[0].shape[1]} does not follow "
                    "its input."
                )
        return replayed

    @property
    def captures(self) -> int:
        return len(self._recorded)

    def stale_replays(self) -> int:
        """Asking waits for the device, so the tally is kept there until now."""
        return int(self._stale)

    def _record(self, stage: Stage, values: Sequence[Tensor]) -> tuple[list[Tensor], Recording]:
        start = time.perf_counter()
        # Made outside the capture, or they would lie in the pool that other graphs write to.
        buffers = [value.clone() for value in values]
        recording = self._capture(
            lambda: [*self._run_directly(stage, buffers[:-1], buffers[-1]), _checksum(buffers)]
        )
        self.capture_ms += (time.perf_counter() - start) * 1000
        self.held_bytes += recording.held_bytes + sum(buffer.nbytes for buffer in buffers)
        return buffers, recording


def _checksum(values: Sequence[Tensor]) -> Tensor:
    """Whole numbers add up the same in any order."""
    return torch.stack([value.reshape(-1).view(torch.int16).sum() for value in values]).sum()
