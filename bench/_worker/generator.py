"""Plays one level of load. Every time counts from when its request was due."""

import heapq
import itertools
import random
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

from bench._api.attainment import is_hopeless
from bench._api.errors import RequestFailed, Unspeakable
from bench._api.output import Output
from bench._api.playback import first_audible, play
from bench._worker.errors import Reporter
from bench._worker.outline import Frames

UNANSWERED = "unanswered"
_PAUSE_AFTER_A_FAILURE_S = 1.0

Speak = Callable[[int, float], tuple[Output, list[tuple[float, int]]]]
"""Given a text's number and the `perf_counter` at which it was due, returns its timed chunks."""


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


class Arrivals:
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


@dataclass(frozen=True)
class Served:
    text: int
    due_s: float
    sent_ms: float | None = None
    chunks: list[tuple[float, int]] = field(default_factory=list)
    rate: float = 1.0
    audible: int | None = None
    failure: str | None = UNANSWERED
    reason: str = ""
    outline: list[float] | None = None


@dataclass(frozen=True)
class Played:
    requests: list[Served]
    seconds: float
    """For how long requests were made."""
    cores: float
    is_abandoned: bool
    kept: list[int]
    """The texts whose outputs were saved, each under its number."""


class Generator:
    def __init__(self, plan: LevelPlan, speak: Speak, concurrency: int, report: Reporter) -> None:
        self._report = report
        self._plan, self._speak, self._concurrency = plan, speak, concurrency
        self._arrivals = Arrivals(plan)
        self._lock = threading.Lock()
        self._requests: dict[int, Served] = {}
        self._frames: dict[int, Frames | None] = {}
        self._answered = self._missed = 0
        self._kept: list[tuple[int, Output]] = []
        self._chance = random.Random(plan.seed)
        self._deadline = plan.seconds + plan.drain_s
        self._is_abandoned = False
        self._crash: Exception | None = None

    def play(self, folder: Path) -> Played:
        from bench._worker.output_files import save_output  # NumPy is the backend's to import.

        arrivals, cpu = self._arrivals, time.process_time()
        # An engine that takes one request at a time is promised the main thread.
        pool = ThreadPoolExecutor(self._concurrency) if self._concurrency > 1 else None
        while due := arrivals.next_due():
            due_s, slot = due
            self._requests[slot] = Served(arrivals.text_of(slot), due_s)
            if pool:
                pool.submit(self._serve, slot)
            else:
                self._serve(slot)
        arrivals.drain(self._deadline)
        cores = (time.process_time() - cpu) / max(arrivals.now(), 1e-3)
        if pool:
            pool.shutdown(wait=False, cancel_futures=True)
        if self._crash:
            raise self._crash
        with self._lock:
            served, kept = dict(self._requests), dict(self._kept)
        requests = [
            replace(request, outline=frames.outline()) if frames else request
            for slot, request in served.items()
            for frames in [self._frames.get(slot)]
        ]
        for text, output in kept.items():
            save_output(output, folder / f"{text}.npz")
        is_cut = self._is_abandoned or len(requests) == self._plan.most_requests
        seconds = requests[-1].due_s if is_cut else self._plan.seconds
        return Played(requests, seconds, cores, self._is_abandoned, list(kept))

    def _serve(self, slot: int) -> None:
        arrivals, request = self._arrivals, self._requests[slot]
        free_at = arrivals.now() + _PAUSE_AFTER_A_FAILURE_S
        try:
            if arrivals.now() < self._deadline:
                free_at = self._ask(slot, request)
        except Exception as error:  # In a thread it would be lost. It ends the variant.
            self._crash = error
            arrivals.stop()
        finally:
            arrivals.finish(slot, free_at)

    def _ask(self, slot: int, request: Served) -> float:
        """Return when its listener has heard it out."""
        plan, arrivals = self._plan, self._arrivals
        request = replace(request, sent_ms=(arrivals.now() - request.due_s) * 1000)
        self._requests[slot] = request
        try:
            output, chunks = self._speak(request.text, arrivals.began + request.due_s)
        except (RequestFailed, Unspeakable) as error:
            said = self._report(error)
            kind, reason = said.code or "declined", f"{said.cause} {said.remedy}".strip()
            self._count(slot, replace(request, failure=kind, reason=reason), None, is_met=False)
            return arrivals.now() + _PAUSE_AFTER_A_FAILURE_S
        audible, self._frames[slot] = first_audible(output), Frames.of(output)
        heard = play(chunks, output.rate, audible)
        answered = replace(request, chunks=chunks, rate=output.rate, audible=audible, failure=None)
        self._count(
            slot, answered, output, is_met=heard.meets(plan.audible_limit_ms, plan.stall_limit_ms)
        )
        return request.due_s + max(heard.end_ms, chunks[-1][0] if chunks else 0) / 1000

    def _count(self, slot: int, request: Served, output: Output | None, *, is_met: bool) -> None:
        plan = self._plan
        with self._lock:
            self._requests[slot] = request
            self._answered, self._missed = self._answered + 1, self._missed + (not is_met)
            # A reservoir: an even sample of the level, in memory that does not grow.
            place = self._chance.randrange(self._answered)
            if output and len(self._kept) < plan.kept_outputs:
                self._kept.append((request.text, output))
            elif output and place < plan.kept_outputs:
                self._kept[place] = (request.text, output)
            is_open = plan.may_abandon and not self._is_abandoned
            if is_open and is_hopeless(self._missed, len(self._requests)):
                self._is_abandoned = True
                self._deadline = min(self._deadline, self._arrivals.now() + plan.drain_s)
                self._arrivals.stop()
