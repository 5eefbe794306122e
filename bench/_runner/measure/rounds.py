"""Plays the rounds of a plan: fresh workers, taking turns in a balanced order."""

from collections import Counter
from contextlib import nullcontext

from bench._plan.shape_probe import probe_requests
from bench._plan.turns import Turn, balanced
from bench._record.events import Stopped
from bench._record.scenarios import NOVEL, PRIMER, RESTART_SEEN
from bench._runner.budget import START, OutOfTime
from bench._runner.measure.cache_probe import probe_cache
from bench._runner.measure.context import ReadyVariant, RunContext
from bench._runner.measure.ledger import Ledger
from bench._runner.measure.measured_process import MeasuredProcess
from bench._runner.measure.pool import WorkerPool, why_not_side_by_side
from bench._runner.measure.schedule import Schedule
from bench._runner.measure.scoring import Scoring
from bench._runner.process.faults import WorkerFault


class Rounds:
    def __init__(self, context: RunContext, ledger: Ledger, scoring: Scoring) -> None:
        self._context, self._ledger, self._scoring = context, ledger, scoring
        self._variants, self._observer = context.variants, context.observer
        self._plan = ledger.writer.header.plan
        self._budget = context.workspace.budget
        self._schedule = Schedule(context, ledger)
        self._agenda = self._schedule.agenda
        self._time_limit_s = context.setup.planner.time_limit_s
        self._player = context.settings.workload.player()
        self._pool = WorkerPool(context, ledger, scoring.keep)

    def play(self) -> None:
        schedule, budget = self._schedule, self._budget
        self._pool.alternate(0, why_not_side_by_side(self._context.setup, self._variants))
        if weights := self._ledger.writer.header.weights:
            self._observer.timing(schedule.playing, weights.kind)
        while self._index < len(self._agenda.main) and not self._is_over():
            if not self._plan.stopping:
                variant_rounds = (len(self._agenda.main) - self._index) * len(schedule.playing)
                budget.expect(schedule.work_left(), variant_rounds, self._time_limit_s)
            with budget.round(self._index, schedule.shares, len(schedule.playing)):
                try:
                    self._play_round()
                except OutOfTime:
                    self._cut_off()
                with budget.grading():
                    self._scoring.score(self._agenda.turns(self._index))
            self._ledger.writer.sync()
            schedule.next_round()
        budget.expect(Counter(), 0)

    @property
    def _index(self) -> int:
        return self._schedule.index

    def _is_over(self) -> bool:
        """A run that is resumed after it stopped may still have outputs to score."""
        has_ended = self._ledger.has_stopped or not self._schedule.playing
        return has_ended and not self._schedule.was_begun(self._index)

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

    def _play_round(self) -> None:
        pool, index = self._pool, self._index
        if not (order := [ready for ready in balanced(self._variants, index) if self._owes(ready)]):
            return
        of_all = "" if self._plan.stopping else f" of {len(self._plan.rounds)}"
        self._context.show("")
        self._observer.stage(f"Round {index + 1}{of_all}")
        self._scoring.render_references(self._agenda.turns(index))
        while index and self._ledger.alternating and self._schedule.lengthen():
            pass  # The first process must know its round's length, and the paces are known by now.
        with pool.watching_machine(order, index):
            for ready in order:
                if pool.live and self._must_alternate():
                    self._finish_live()
                with pool.guarding(ready):
                    self._start(ready, restart=False)
                    pool.await_quiet(ready, is_first=True)
            self._take_turns()
            self._finish_live()
            for ready in order:
                if self._ledger.pending(ready.label, self._agenda.restart[index]):
                    with pool.guarding(ready):
                        self._start(ready, restart=True)
                    self._finish_live()
        pool.clear_caches(order)

    def _owes(self, ready: ReadyVariant) -> bool:
        ledger, label = self._ledger, ready.label
        return (ledger.is_playing(label) and not ledger.has_stopped) and bool(
            (self._schedule.is_last and label not in ledger.audited)
            or ledger.pending(label, self._agenda.turns(self._index))
            or self._scoring.still_to_force(label, self._agenda.main[self._index])
        )

    def _start(self, ready: ReadyVariant, *, restart: bool) -> None:
        self._schedule.started.add(ready.label)
        is_limited = len(self._variants) > 1 and not self._ledger.has_timed(ready.label)
        limit = self._budget.first_start(self._first_turn_s()) if is_limited else nullcontext()
        try:
            with self._budget.working((ready.label, START), 1), limit:
                self._pool.start(ready, self._index, restart=restart)
        except OutOfTime:
            if is_limited:
                raise _too_slow() from None
            raise

    def _first_turn_s(self) -> float:
        """Estimate it for the workers that are waiting, which have only warmed up."""
        pace = sum(min(process.warm_up_paces, default=0) for process in self._pool.live.values())
        return pace * sum(map(self._agenda.length, self._agenda.main[self._index][:1]))

    def _take_turns(self) -> None:
        """Interleave the live workers, for as long as there are several and they can share."""
        while self._interleave() and self._schedule.lengthen(all_are_waiting=True):
            pass

    def _interleave(self) -> bool:
        """Return whether they did all of the round's turns in this way."""
        pool = self._pool
        for position, turn in enumerate(list(self._agenda.main[self._index])):
            live = [ready for ready in self._variants if ready in pool.live]
            for ready in balanced(live, self._index + position):
                for owed in self._ledger.pending(ready.label, [turn]):
                    if len(pool.live) < 2 or self._must_alternate():
                        return False
                    with pool.guarding(ready):
                        self._take(pool.live[ready], owed, others_wait=True)
            self._schedule.omit_needless()
        return len(pool.live) > 1 and not self._ledger.alternating

    def _take(self, process: MeasuredProcess, turn: Turn, *, others_wait: bool = False) -> None:
        if self._budget.has_deadline:
            if turn[0].scenario == NOVEL:
                self._schedule.begin(turn, all_are_waiting=others_wait)
            if not self._agenda.holds(self._index, turn):
                return
        with self._budget.working((process.label, turn[0].scenario), self._agenda.length(turn)):
            self._player.take(process, turn, self._context, self._ledger)
            if others_wait:
                self._pool.await_quiet(process.ready)

    def _finish_live(self) -> None:
        """Let each live worker do all that it still owes, then end it."""
        for ready, process in list(self._pool.live.items()):
            with self._pool.guarding(ready):
                self._finish(process)
                self._pool.close(ready)

    def _finish(self, process: MeasuredProcess) -> None:
        ledger, agenda, index = self._ledger, self._agenda, self._index
        label, is_restart = process.label, process.identity.restart
        own, began_s = agenda.restart if is_restart else agenda.main, self._budget.spent_s
        for turn in ledger.pending(label, own[index]):
            if self._is_share_used(began_s):
                break
            self._take(process, turn)
        if self._schedule.is_last and not is_restart:
            self._probe_shapes(process)
        for step, *_ in ledger.pending(label, agenda.restart[index]):
            if step.scenario == RESTART_SEEN and step.sentence not in process.history:
                process.attempt(PRIMER, step.sentence)  # Resumed: the disk caches lack it.
        with self._budget.grading():
            self._scoring.force(process, own[index])
        self._scoring.speak_again(process)
        if process.ready.variant.may_keep_answers and not is_restart:
            probe_cache(process, ledger, self._context)
        process.record_evidence(audit=label not in ledger.audited)

    def _is_share_used(self, began_s: float) -> bool:
        """A timed workload also stops before its record grows too large to be read."""
        if self._time_limit_s is None:
            return False
        share_s = self._time_limit_s / len(self._variants)
        return self._budget.spent_s - began_s >= share_s or not self._ledger.writer.has_room

    def _probe_shapes(self, process: MeasuredProcess) -> None:
        if self._plan.shape_probe and (seconds := self._context.settings.amount.shape_cache_s):
            self._observer.stage(f"Measuring how many shapes {process.label} keeps")
            for step in probe_requests(
                self._plan.shape_probe, seconds, lambda: self._budget.spent_s
            ):
                process.attempt(step.scenario, step.sentence)

    def _must_alternate(self) -> bool:
        self._pool.check_memory(self._index)
        return self._ledger.alternating


def _too_slow() -> WorkerFault:
    return WorkerFault(
        "timeout", "It had no time to speak a new sentence before the deadline.", "Raise --budget."
    )
