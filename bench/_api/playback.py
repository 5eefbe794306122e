"""Time as a listener hears it, from a player that starts on the first chunk and has no buffer."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bench._api.output import Output

_FRAME_S, _HOP_S = 0.02, 0.01
_AUDIBLE_POWER = 10 ** (-45 / 10)


class Playback(NamedTuple):
    audible_ms: float | None
    """When the first audible sample is played. None if there is none."""
    stall_ms: float
    """How long the player waits for more, in all, once it has started."""
    end_ms: float

    def meets(self, audible_limit_ms: float, stall_limit_ms: float) -> bool:
        is_prompt = self.audible_ms is not None and self.audible_ms <= audible_limit_ms
        return is_prompt and self.stall_ms <= stall_limit_ms


class Slot(NamedTuple):
    """When one chunk is played."""

    dry_ms: float
    """When the player had played all that came before."""
    start_ms: float
    end_ms: float
    samples: range


def first_audible(output: Output) -> int | None:
    """Return where two frames in a row first reach -45 dBFS. Tokens are all taken as audible."""
    import numpy as np  # It is the backend's to import, and importing bench must not.

    if output.kind != "audio":
        return 0
    frame, hop = (max(1, round(seconds * output.rate)) for seconds in (_FRAME_S, _HOP_S))
    # A second at a time, since the answer is nearly always in the first.
    for start in range(0, output.values.size - frame - hop + 1, 100 * hop):
        part = output.values[start : start + 100 * hop + frame]
        frames = np.lib.stride_tricks.sliding_window_view(part, frame)[::hop]
        is_loud = frames.var(axis=1) >= _AUDIBLE_POWER
        if (both := np.flatnonzero(is_loud[:-1] & is_loud[1:])).size:
            found = frames[both[0]]
            # The sound may begin late in that frame.
            offset = np.argmax((found - np.median(found)) ** 2 >= _AUDIBLE_POWER)
            return int(start + both[0] * hop + offset)
    return None


def slots(chunks: Iterable[tuple[float, int]], rate: float) -> Iterator[Slot]:
    """`chunks` holds each one's arrival in milliseconds and its length."""
    end_ms, played = 0.0, 0
    for arrival_ms, length in (chunk for chunk in chunks if chunk[1]):
        dry_ms, start_ms = end_ms, max(arrival_ms, end_ms)
        end_ms, played = start_ms + 1000 * length / rate, played + length
        yield Slot(dry_ms, start_ms, end_ms, range(played - length, played))


def play(chunks: Iterable[tuple[float, int]], rate: float, audible: int | None) -> Playback:
    """`audible` is the first sample that can be heard."""
    audible_ms, stall_ms, end_ms = None, 0.0, 0.0
    for slot in slots(chunks, rate):
        stall_ms += slot.start_ms - slot.dry_ms if slot.samples.start else 0.0
        if audible is not None and audible in slot.samples:
            audible_ms = slot.start_ms + 1000 * (audible - slot.samples.start) / rate
        end_ms = slot.end_ms
    return Playback(audible_ms, stall_ms, end_ms)
