"""The time by which a run is to be over, preparation included."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from bench._api.errors import BenchError
from bench._record.settings import Settings

_GRACE_S = 5.0
"""A step that is under way at the deadline has this long to end."""
_LEAST_QUICK_TIMING_S = 180.0


class OutOfTime(BenchError):
    def __init__(self) -> None:
        super().__init__(
            "The time of --budget ran out before anything could be timed.",
            "Raise it, or run again: downloads and exports that were finished are kept.",
        )


class Deadline:
    """That of `--quick` alone gives way to a first download and a slow first start, which would
    otherwise leave a volunteer with nothing to post. That of `--budget` gives way to nothing."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.seconds = (settings and settings.amount.deadline_s) or math.inf
        self.is_firm = bool(settings and settings.amount.budget_s)
        self._began = time.monotonic()
        self._at = self._began + self.seconds
        self._cut_at = self._at + _GRACE_S if self.is_firm else math.inf

    @property
    def left_s(self) -> float:
        return self._at - time.monotonic()

    @property
    def share_used(self) -> float:
        return (time.monotonic() - self._began) / self.seconds

    def check(self) -> None:
        """Called while a worker is at work."""
        if time.monotonic() > self._cut_at:
            raise OutOfTime

    def leave_time_to_measure(self) -> float:
        """Return by how many seconds a deadline that gives way had to move."""
        moved = 0 if self.is_firm else max(0.0, _LEAST_QUICK_TIMING_S - self.left_s)
        self._at += moved
        return moved

    def hold(self) -> None:
        """There is now something to report, so no deadline gives way any more."""
        self._cut_at = max(self._at, time.monotonic()) + _GRACE_S

    def lift(self) -> None:
        self._cut_at = math.inf

    @contextmanager
    def excusing(self) -> Iterator[None]:
        """Cut nothing off in here, and put the cut back by as long as this takes."""
        left_s, self._cut_at = self._cut_at - time.monotonic(), math.inf
        try:
            yield
        finally:
            self._cut_at = time.monotonic() + left_s

    @contextmanager
    def limited_to(self, share: float, leaving_s: float) -> Iterator[None]:
        """Cut off what takes over this share of the time that is left, or leaves too little."""
        usual, now = self._cut_at, time.monotonic()
        self._cut_at = min(now + (usual - now) * share, usual - leaving_s)
        try:
            yield
        finally:
            self._cut_at = usual
