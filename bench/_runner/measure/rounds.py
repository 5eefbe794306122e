"""Plays the rounds of a plan: fresh workers, taking turns in a balanced order."""

from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext

from bench._plan.shape_probe import probe_requests
from bench._plan.turns import Turn, balanced
from bench._record.events import Process, Stopped
from bench._record.scenarios import NOVEL, PRIMER
from bench._runner.budget import START, Activity, OutOfTime, Work
from bench._runner.measure.agenda import Agenda
from bench._runner.measure.cache_probe import probe_cache
from bench._runner.measure.context import ReadyVariant, RunContext
from bench._runner.measure.ledger import Ledger
from bench._runner.measure.measured_process import MeasuredProcess
from bench._runner.measure.pool import WorkerPool, why_not_side_by_side
from bench._runner.measure.scoring import Scoring
from bench._runner.process.faults import WorkerFault


class Rounds:
    def __init__(self, context: RunContext, ledger: Ledger, scoring: Scoring) -> None:
        self._context, self._ledger, self._scoring = context, ledger, scoring
        self._variants, self._observer = context.variants, context.observer
        self._plan = ledger.writer.header.plan
        self._budget = context.workspace.budget
        self._agenda = Agenda(context, ledger)
        self._time_limit_s = context.setup.planner.time_limit_s
        self._pool = WorkerPool(context, ledger, scoring.keep)
        self._index = 0
        self._started: set[str] = set()
        self._begun: set[str] = set()
        """The variants that this round has started, and the new sentences that it has begun."""

    def play(self) -> None:
        ledger, budget, indices = self._ledger, self._budget, range(len(self._plan.rounds))
        self._pool.alternate(0, why_not_side_by_side(self._context.setup, self._variants))
        work: Work = sum((self._agenda.work(index, self._playing) for index in indices), Counter())
        budget.expect(work, self._time_limit_s)
        least_rounds = self._plan.stopping.first_look if self._plan.stopping else 1
        for index in indices:
            self._index, self._started, self._begun = index, set(), set()
            with budget.round(index, least_rounds=least_rounds, variants=len(self._playing)):
                try:
                    self._play_round()
                except OutOfTime:
                    self._cut_off()
                with budget.grading():
                    self._scoring.score(self._agenda.turns(index))
            ledger.writer.sync()
            if not ledger.has_stopped and not self._was_begun(index + 1):
                self._review()

    @property
    def _playing(self) -> list[str]:
        return [ready.label for ready in self._variants if self._ledger.is_playing(ready.label)]

    @property
    def _is_last(self) -> bool:
        return self._index == len(self._plan.rounds) - 1

    def _was_begun(self, index: int) -> bool:
        """A resumed run does not look at its earlier rounds a second time."""
        return any(isinstance(e, Process) and e.round >= index for e in self._ledger.writer.events)

    def _review(self) -> None:
        """Decide whether the run goes on, and with which variants."""
        ledger = self._ledger
        if self._plan.stopping:
            review = self._context.settings.workload.player().review
            record = ledger.writer.snapshot(between_rounds=True)
            for event in review(record, self._index + 1, self._fits):
                ledger.emit(event)
        if self._is_last:
            if self._agenda.is_shortened:
                ledger.emit(Stopped(reason="deadline"))
        elif ledger.finished and not self._playing:
            ledger.emit(Stopped(reason="decided"))
        elif self._playing and not self._fits([self._playing]):
            ledger.emit(Stopped(reason="deadline"))

    def _fits(self, rounds: Sequence[Sequence[str]]) -> bool:
        """Whether there is time for further rounds, given who would take each."""
        if self._index + len(rounds) >= len(self._plan.rounds):
            return False
        work = self._agenda.least_work(self._index + 1, rounds)
        return self._budget.fits(work, variant_rounds=sum(map(len, rounds)))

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
        self._observer.stage(f"Round {index + 1}{of_all}")
        self._scoring.render_references(self._agenda.turns(index))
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
            (self._is_last and label not in ledger.audited)
            or ledger.pending(label, self._agenda.turns(self._index))
            or self._scoring.still_to_force(label, self._agenda.main[self._index])
        )

    def _start(self, ready: ReadyVariant, *, restart: bool) -> None:
        self._started.add(ready.label)
        self._show_progress((ready.label, START))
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
        pool = self._pool
        for position, turn in enumerate(self._agenda.main[self._index]):
            live = [ready for ready in self._variants if ready in pool.live]
            for ready in balanced(live, self._index + position):
                if len(pool.live) < 2 or self._must_alternate():
                    return
                with pool.guarding(ready):
                    for owed in self._ledger.pending(ready.label, [turn]):
                        self._take(pool.live[ready], owed, others_wait=True)

    def _take(self, process: MeasuredProcess, turn: Turn, *, others_wait: bool = False) -> None:
        if self._budget.has_deadline:
            if turn[0].scenario == NOVEL and turn[0].sentence not in self._begun:
                self._begin_or_shorten(turn)
            if not self._agenda.holds(self._index, turn):
                return
        self._show_progress(activity := (process.label, turn[0].scenario))
        with self._budget.working(activity, self._agenda.length(turn)):
            process.take(turn)
            if others_wait:
                self._pool.await_quiet(process.ready)

    def _begin_or_shorten(self, turn: Turn) -> None:
        """A round's first sentence is always begun. Another is, if all can finish it in time."""
        if not self._agenda.holds(self._index, turn):
            return
        with_it = {*self._begun, turn[0].sentence}
        work = self._agenda.work(self._index, self._playing, with_it, self._started)
        if not self._begun or self._budget.fits_in_round(work):
            self._begun = with_it
        else:
            self._agenda.shorten(self._index, self._begun)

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
        if self._is_last and not is_restart:
            self._probe_shapes(process)
        seen = self._plan.rounds[index].novel[0]
        owed = (step for turn in ledger.pending(label, agenda.restart[index]) for step in turn)
        if any(step.sentence == seen for step in owed) and seen not in process.history:
            process.attempt(PRIMER, seen)  # Resumed: the disk caches have yet to meet it.
        with self._budget.grading():
            self._scoring.force(process, own[index])
        self._scoring.variations.top_up(process)
        if process.ready.variant.takes_text and not is_restart:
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

    def _show_progress(self, activity: Activity) -> None:
        ended = self._ledger.failed | self._ledger.finished
        self._observer.progress(": ".join(activity), *self._budget.progress(ended))

    def _must_alternate(self) -> bool:
        self._pool.check_memory(self._index)
        return self._ledger.alternating


def _too_slow() -> WorkerFault:
    return WorkerFault(
        "timeout", "It had no time to speak a new sentence before the deadline.", "Raise --budget."
    )
