"""Plays one level of load. Every time counts from when its request was due."""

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
from bench._worker.schedule import LevelPlan, Schedule

UNANSWERED = "unanswered"
_PAUSE_AFTER_A_FAILURE_S = 1.0

Speak = Callable[[int, float], tuple[Output, list[tuple[float, int]]]]
"""Given a text's number and the `perf_counter` at which it was due, returns its timed chunks."""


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
        self._schedule = Schedule(plan)
        self._lock = threading.Lock()
        self._requests: dict[int, Served] = {}
        self._answered = self._missed = 0
        self._kept: list[tuple[int, Output]] = []
        self._chance = random.Random(plan.seed)
        self._deadline = plan.seconds + plan.drain_s
        self._abandoned_at: float | None = None
        self._crash: Exception | None = None

    def play(self, folder: Path) -> Played:
        from bench._worker.output_files import save_output  # NumPy is the backend's to import.

        schedule, cpu = self._schedule, time.process_time()
        # An engine that takes one request at a time is promised the main thread.
        pool = ThreadPoolExecutor(self._concurrency) if self._concurrency > 1 else None
        while due := schedule.next_due():
            due_s, slot = due
            self._requests[slot] = Served(schedule.text_of(slot), due_s)
            if pool:
                pool.submit(self._serve, slot)
            else:
                self._serve(slot)
        schedule.drain(self._deadline)
        cores = (time.process_time() - cpu) / max(schedule.now(), 1e-3)
        if pool:
            pool.shutdown(wait=False, cancel_futures=True)
        if self._crash:
            raise self._crash
        with self._lock:
            requests, kept = list(self._requests.values()), dict(self._kept)
        for text, output in kept.items():
            save_output(output, folder / f"{text}.npz")
        is_cut = self._abandoned_at is not None or len(requests) == self._plan.most_requests
        seconds = requests[-1].due_s if is_cut else self._plan.seconds
        return Played(requests, seconds, cores, self._abandoned_at is not None, list(kept))

    def _serve(self, slot: int) -> None:
        schedule, request = self._schedule, self._requests[slot]
        free_at = schedule.now() + _PAUSE_AFTER_A_FAILURE_S
        try:
            if schedule.now() < self._deadline:
                free_at = self._ask(slot, request)
        except Exception as error:  # In a thread it would be lost. It ends the variant.
            self._crash = error
            schedule.stop()
        finally:
            schedule.finish(slot, free_at)

    def _ask(self, slot: int, request: Served) -> float:
        """Return when its listener has heard it out."""
        plan, schedule = self._plan, self._schedule
        request = replace(request, sent_ms=(schedule.now() - request.due_s) * 1000)
        self._requests[slot] = request
        try:
            output, chunks = self._speak(request.text, schedule.began + request.due_s)
        except (RequestFailed, Unspeakable) as error:
            said = self._report(error)
            kind, reason = said.code or "declined", f"{said.cause} {said.remedy}".strip()
            self._count(slot, replace(request, failure=kind, reason=reason), None, is_met=False)
            return schedule.now() + _PAUSE_AFTER_A_FAILURE_S
        audible = first_audible(output)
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
            is_open = plan.may_abandon and self._abandoned_at is None
            if is_open and is_hopeless(self._missed, len(self._requests)):
                self._abandoned_at = self._schedule.now()
                self._deadline = min(self._deadline, self._abandoned_at + plan.drain_s)
                self._schedule.stop()
