"""When each request of one level of load is due, and which text it has."""

import heapq
import itertools
import random
import threading
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class LevelPlan:
    listeners: int | None
    rate: float | None
    """Arrivals a second, if there are no listeners."""
    seconds: float
    stagger_s: float
    """The time over which the listeners start."""
    drain_s: float
    """How long after the end a request may still be answered."""
    repeat_rate: float
    seed: str
    most_requests: int
    audible_limit_ms: float
    stall_limit_ms: float
    may_abandon: bool
    kept_outputs: int


class Schedule:
    """Requests are numbered by slot. Listener i has slots i, i + n, i + 2n, and so on, so that
    every backend gets the same texts in the same order, however fast it answers."""

    def __init__(self, plan: LevelPlan) -> None:
        self._plan = plan
        self._changed = threading.Condition()
        self._waiting = _first_requests(plan)
        self._open = 0
        self._left = plan.most_requests
        self.began = time.perf_counter()

    def now(self) -> float:
        return time.perf_counter() - self.began

    def next_due(self) -> tuple[float, int] | None:
        """Wait for a request's time, and return that and its slot. At the end, return None."""
        plan = self._plan
        with self._changed:
            while self._left:
                if self._waiting and self._waiting[0][0] <= self.now():
                    self._open, self._left = self._open + 1, self._left - 1
                    return heapq.heappop(self._waiting)
                may_get_more = plan.listeners and self._open and self.now() < plan.seconds
                if not self._waiting and not may_get_more:
                    break
                until = self._waiting[0][0] if self._waiting else plan.seconds
                self._changed.wait(until - self.now())
        return None

    def finish(self, slot: int, free_at: float) -> None:
        """`free_at` is when its listener has heard it out."""
        with self._changed:
            self._open -= 1
            if self._plan.listeners and free_at < self._plan.seconds:
                heapq.heappush(self._waiting, (free_at, slot + self._plan.listeners))
            self._changed.notify_all()

    def stop(self) -> None:
        with self._changed:
            self._left = 0
            self._changed.notify_all()

    def drain(self, until: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._open, until - self.now())

    def text_of(self, slot: int) -> int:
        """Return the slot whose text this one has: its own, or for a repeat an earlier one."""
        chance = random.Random(f"{self._plan.seed} {slot}")
        while slot and chance.random() < self._plan.repeat_rate:
            slot = chance.randrange(slot)
            chance = random.Random(f"{self._plan.seed} {slot}")
        return slot


def _first_requests(plan: LevelPlan) -> list[tuple[float, int]]:
    if plan.listeners:
        return [(plan.stagger_s * n / plan.listeners, n) for n in range(plan.listeners)]
    chance, rate = random.Random(plan.seed), plan.rate or 1
    times = itertools.accumulate(chance.expovariate(rate) for _ in range(plan.most_requests))
    due = itertools.takewhile(lambda at: at < plan.seconds, times)
    return [(at, slot) for slot, at in enumerate(due)]
