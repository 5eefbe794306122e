"""Plays the rounds of a plan: fresh workers, taking turns in a balanced order."""

import itertools
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from bench._plan.shape_probe import probe_requests
from bench._plan.turns import Turn, balanced
from bench._record.events import Alternation, Process, Stopped
from bench._record.scenarios import PRIMER
from bench._runner.deadline import OutOfTime
from bench._runner.measure import isolation
from bench._runner.measure.cache_probe import probe_cache
from bench._runner.measure.context import ReadyVariant, RunContext
from bench._runner.measure.ledger import Ledger
from bench._runner.measure.measured_process import MeasuredProcess
from bench._runner.measure.pool import WorkerPool
from bench._runner.measure.schedule import Schedule
from bench._runner.measure.scoring import Scoring
from bench._runner.observer import Observer
from bench._runner.process.faults import WorkerFault

_MOST_FOR_A_START = 2 / 3


class Rounds:
    def __init__(
        self,
        variants: Sequence[ReadyVariant],
        context: RunContext,
        ledger: Ledger,
        scoring: Scoring,
        observer: Observer,
    ) -> None:
        self._variants = variants
        self._cards = [ready.card for ready in variants if ready.card]
        self._context = context
        self._ledger = ledger
        self._scoring = scoring
        self._observer = observer
        self._rounds = ledger.writer.header.plan.rounds
        self._deadline = context.workspace.deadline
        self._schedule = Schedule([ready.label for ready in variants], context, ledger, observer)
        self._time_limit_s = context.setup.planner.time_limit_s
        self._pool = WorkerPool(context, ledger, observer, scoring.keep)
        self._index = 0

    def play(self) -> None:
        if reason := isolation.known_beforehand(self._context.setup, self._variants):
            self._alternate(reason)
        ledger, schedule = self._ledger, self._schedule
        for index in range(len(self._rounds)):
            self._index = index
            with schedule.round(index):
                try:
                    self._play_if_owed()
                except OutOfTime:
                    self._cut_off()
                self._deadline.lift()  # Outputs that were timed are always scored.
                self._scoring.score(schedule.turns(index))
            ledger.writer.sync()
            if not ledger.has_stopped and not self._was_begun(index + 1):
                self._review(index + 1)

    def _play_if_owed(self) -> None:
        index, rounds = self._index, len(self._rounds)
        if order := [ready for ready in balanced(self._variants, index) if self._owes(ready)]:
            if index:
                self._deadline.hold()
            is_open = self._ledger.writer.header.plan.stopping
            self._observer.stage(f"Round {index + 1}" + ("" if is_open else f" of {rounds}"))
            self._scoring.render_references(self._schedule.turns(index))
            self._play_round(order)

    def _was_begun(self, index: int) -> bool:
        """A resumed run does not look at its earlier rounds a second time."""
        return any(isinstance(e, Process) and e.round >= index for e in self._ledger.writer.events)

    def _review(self, played: int) -> None:
        """Decide whether the run goes on, and with which variants."""
        ledger, schedule = self._ledger, self._schedule
        fits = partial(schedule.has_time_for, played)
        if ledger.writer.header.plan.stopping:
            review = self._context.settings.workload.player().review
            for event in review(ledger.writer.snapshot(between_rounds=True), played, fits):
                ledger.emit(event)
        playing = [ready.label for ready in self._variants if ledger.is_playing(ready.label)]
        if played == len(self._rounds):
            is_late = schedule.is_shortened
        elif ledger.finished and not playing:
            ledger.emit(Stopped(reason="decided"))
            return
        else:
            is_late = bool(playing) and not fits([playing])
        if is_late:
            ledger.emit(Stopped(reason="deadline"))

    def _cut_off(self) -> None:
        """The deadline came in the middle of a step."""
        busy = next((process for process in self._pool.live.values() if process.busy_ms), None)
        stop = Stopped(reason="deadline")
        if busy and self._ledger.has_timed(busy.label):
            stop = Stopped(reason="deadline", cut_off=busy.label, cut_off_ms=busy.busy_ms)
        for ready in list(self._pool.live):
            if not self._ledger.has_timed(ready.label):
                self._pool.fail(ready, _too_slow())
        self._pool.close_all(gracefully=False)
        self._ledger.emit(stop)

    def _play_round(self, order: Sequence[ReadyVariant]) -> None:
        pool = self._pool
        with pool.watching_machine(order, self._index) as gpu_load:
            for ready in order:
                if pool.live and self._must_alternate():
                    self._finish_live()
                with pool.guarding(ready):
                    self._start(ready, restart=False)
                    self._await_quiet(pool.live[ready], gpu_load.get(ready.card))
            self._take_turns()
            self._finish_live()
            for ready in order:
                if self._ledger.pending(ready.label, self._schedule.restart[self._index]):
                    with pool.guarding(ready):
                        self._start(ready, restart=True)
                    self._finish_live()
        pool.clear_caches(order)

    def _take_turns(self) -> None:
        """Interleave the live workers, for as long as there are several and they can share."""
        live = self._pool.live
        for position, turn in enumerate(self._schedule.main[self._index]):
            in_listed_order = [live[ready] for ready in self._variants if ready in live]
            for process in balanced(in_listed_order, self._index + position):
                if len(live) < 2 or self._must_alternate():
                    return
                with self._pool.guarding(process.ready):
                    for owed in self._ledger.pending(process.label, [turn]):
                        self._take(process, owed)
                        self._await_quiet(process)

    def _finish_live(self) -> None:
        """Let each live worker do all that it still owes, then end it. A busy one is first."""
        for process in list(self._pool.live.values()):
            label, is_restart = process.label, process.identity.restart
            restart = self._schedule.restart[self._index]
            with self._pool.guarding(process.ready):
                turns = restart if is_restart else self._schedule.main[self._index]
                for turn in self._while_there_is_time(self._ledger.pending(label, turns)):
                    self._take(process, turn)
                if not is_restart and self._index == len(self._rounds) - 1:
                    self._probe_shapes(process)
                seen = self._rounds[self._index].novel[0]
                owed = (step for turn in self._ledger.pending(label, restart) for step in turn)
                if any(step.sentence == seen for step in owed) and seen not in process.history:
                    process.attempt(PRIMER, seen)  # Resumed: the disk caches have yet to meet it.
                with self._deadline.excusing():  # Without these, what was timed has no grade.
                    self._scoring.force(
                        process, restart if is_restart else self._schedule.main[self._index]
                    )
                self._scoring.variations.top_up(process)
                if process.ready.variant.takes_text and not is_restart:
                    probe_cache(process, self._ledger, self._context)
                process.record_evidence(audit=label not in self._ledger.audited)
                self._pool.close(process.ready)

    def _probe_shapes(self, process: MeasuredProcess) -> None:
        sentences = self._ledger.writer.header.plan.shape_probe
        if sentences and (seconds := self._context.settings.amount.shape_cache_s):
            self._observer.stage(f"Measuring how many shapes {process.label} keeps")
            for step in probe_requests(sentences, seconds):
                process.attempt(step.scenario, step.sentence)

    def _while_there_is_time(self, turns: Iterable[Turn]) -> Iterable[Turn]:
        """A timed workload also stops before its record grows too large to be read."""
        if self._time_limit_s is None:
            return turns
        deadline, writer = (
            time.monotonic() + self._time_limit_s / len(self._variants),
            self._ledger.writer,
        )
        return itertools.takewhile(lambda _: time.monotonic() < deadline and writer.has_room, turns)

    def _start(self, ready: ReadyVariant, *, restart: bool) -> None:
        with self._schedule.working(ready.label, None), self._its_share(ready):
            self._pool.start(ready, self._index, restart=restart)

    @contextmanager
    def _its_share(self, ready: ReadyVariant) -> Iterator[None]:
        """A first start leaves time for the later starts, and for the earlier workers to speak."""
        if len(self._variants) < 2 or self._ledger.has_timed(ready.label):
            yield
            return
        waiting = {process.identity.id for process in self._pool.live.values()}
        needed_s = self._schedule.seconds_for_first_turn(self._index, waiting)
        try:
            with self._deadline.limited_to(_MOST_FOR_A_START, leaving_s=needed_s):
                yield
        except OutOfTime:
            raise _too_slow() from None

    def _take(self, process: MeasuredProcess, turn: Turn) -> None:
        if self._schedule.admits(self._index, turn):
            with self._schedule.working(process.label, turn):
                process.take(turn)

    def _await_quiet(self, process: MeasuredProcess, gpu_before: float | None = None) -> None:
        if self._ledger.alternating or len(self._variants) < 2:
            return
        is_first_wait = process.history == list(self._context.reserved)
        idle = isolation.await_quiet(process, gpu_before, is_first=is_first_wait)
        reason = isolation.busy_waiter(process.label, idle)
        if is_first_wait or reason:
            self._ledger.emit(idle)
        if reason:
            self._alternate(reason)
            self._pool.put_first(process.ready)

    def _must_alternate(self) -> bool:
        ledger = self._ledger
        if not ledger.alternating and (
            reason := isolation.tight_memory(ledger.largest_rss, ledger.largest_device, self._cards)
        ):
            self._alternate(reason)
        return ledger.alternating

    def _alternate(self, reason: str) -> None:
        if not self._ledger.alternating:
            self._ledger.emit(Alternation(round=self._index, reason=reason))
            self._observer.say(f"Alternating whole processes: {reason}.")

    def _owes(self, ready: ReadyVariant) -> bool:
        ledger, label, index = self._ledger, ready.label, self._index
        is_last = index == len(self._rounds) - 1
        return (ledger.is_playing(label) and not ledger.has_stopped) and bool(
            (is_last and label not in ledger.audited)
            or ledger.pending(label, self._schedule.turns(index))
            or self._scoring.still_to_force(label, self._schedule.main[index])
        )


def _too_slow() -> WorkerFault:
    return WorkerFault(
        "timeout", "It had no time to speak a new sentence before the deadline.", "Raise --budget."
    )
