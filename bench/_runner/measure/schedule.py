"""The turns of each round, and which of them there is time for."""

import math
import time
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager

from bench._plan.turns import Turn, restart_turns
from bench._record.events import Sample
from bench._record.scenarios import NOVEL, WARM_UP
from bench._runner.measure.context import RunContext
from bench._runner.measure.forecast import Forecast
from bench._runner.measure.ledger import Ledger
from bench._runner.observer import Observer

_START = "start"
_PLANNED_SHARE = 0.97
"""Of the time that is left. A forecast that filled it all would overrun half the time."""
_MARGIN = 1.5
"""On a pace that is known only from the warm-up."""


class Schedule:
    """A sentence that does not fit is left out for every variant and in every scenario, so that
    all figures of a round stay comparable."""

    def __init__(
        self, labels: Sequence[str], context: RunContext, ledger: Ledger, observer: Observer
    ) -> None:
        plan, scenarios = ledger.writer.header.plan, context.settings.amount.scenarios or ()
        self.main = context.setup.planner.turns(plan)
        self.restart = [restart_turns(round_, scenarios) for round_ in plan.rounds]
        self.is_shortened = False
        self._labels, self._context, self._ledger = labels, context, ledger
        self._observer = observer
        self._deadline = context.workspace.deadline
        self._least_rounds = plan.stopping.first_look if plan.stopping else 1
        self._forecast = Forecast()
        self._begun: set[str] = set()
        self._started: set[str] = set()
        self._round_ends = math.inf
        self._worked_s = 0.0
        self._other_s = 0.0  # For each variant in a round: scoring, and all else but its turns.
        for label in labels:
            for turns in (*self.main, *self.restart):
                owed = ledger.pending(label, turns)
                self._forecast.expect((label, _START), bool(owed))
                for turn in owed:
                    self._forecast.expect((label, turn[0].scenario), self._units(turn))

    def turns(self, index: int) -> list[Turn]:
        return self.main[index] + self.restart[index]

    def has_time_for(self, index: int, rounds: Sequence[Sequence[str]]) -> bool:
        """Whether rounds of these variants fit, the last with no more than one sentence."""
        if index + len(rounds) > len(self.main):
            return False
        self._started.clear()
        total = 0.0
        for place, labels in enumerate(rounds, index):
            novel = [turn[0].sentence for turn in self.main[place] if turn[0].scenario == NOVEL]
            sentences = novel[:1] if place == index + len(rounds) - 1 else novel
            total += self._seconds(place, set(sentences), labels) + self._other_s * len(labels)
        return total <= self._deadline.left_s * _PLANNED_SHARE

    def seconds_for_first_turn(self, index: int, processes: Container[int]) -> float:
        """Estimate it for workers that have only warmed up, from the best pace of each."""
        paces = defaultdict(list)
        for event in self._ledger.writer.events:
            if isinstance(event, Sample) and event.scenario == WARM_UP:
                paces[event.process].append(event.ms / 1000 / self._length(event.sentence))
        pace = sum(min(found) for process, found in paces.items() if process in processes)
        return _MARGIN * pace * sum(map(self._units, self.main[index][:1]))

    @contextmanager
    def round(self, index: int) -> Iterator[None]:
        """It leaves time for the rounds that an interval needs."""
        began, self._worked_s = time.monotonic(), 0.0
        self._begun, self._started = set(), set()
        share = self._deadline.left_s * _PLANNED_SHARE / max(1, self._least_rounds - index)
        playing = max(1, sum(map(self._ledger.is_playing, self._labels)))
        self._round_ends = began + share - self._other_s * playing
        yield
        self._other_s = (time.monotonic() - began - self._worked_s) / playing

    def admits(self, index: int, turn: Turn) -> bool:
        """Whether to take the turn. If not, the round loses all that it has not begun."""
        sentence = turn[0].sentence
        if self._round_ends == math.inf:
            return True
        is_planned = any(turn[0] in planned for planned in self.turns(index))
        if not is_planned or sentence in self._begun or turn[0].scenario != NOVEL:
            return is_planned
        needed = self._seconds(index, {*self._begun, sentence}, self._labels)
        if self._begun and time.monotonic() + needed > self._round_ends:
            self.main[index] = self._of(self.main[index], self._begun)
            self.is_shortened = True
            return False
        self._begun.add(sentence)
        return True

    @contextmanager
    def working(self, label: str, turn: Turn | None) -> Iterator[None]:
        """Time a turn, or with None a start."""
        kind, forecast = (label, turn[0].scenario if turn else _START), self._forecast
        for ended in self._ledger.failed | self._ledger.finished:
            forecast.cancel(ended)
        self._observer.progress(": ".join(kind), forecast.share_done(), self._seconds_left())
        self._started.add(label)
        start = time.monotonic()
        yield
        seconds = time.monotonic() - start
        self._worked_s += seconds
        forecast.observe(kind, self._units(turn) if turn else 1, seconds)

    def _seconds_left(self) -> float | None:
        left, limit = self._forecast.seconds_left(), self._context.setup.planner.time_limit_s
        of_workload = self._context.opened + limit - time.monotonic() if limit else math.inf
        return None if left is None else max(0.0, min(left, of_workload, self._deadline.left_s))

    def _seconds(self, index: int, sentences: set[str], labels: Iterable[str]) -> float:
        """Estimate what is left of a round that has just these new sentences."""
        total, forecast = 0.0, self._forecast
        for label in filter(self._ledger.is_playing, labels):
            restart = self._ledger.pending(label, self.restart[index])
            starts = (label not in self._started) + bool(restart)
            total += forecast.seconds_for((label, _START), starts)
            for turn in (
                self._ledger.pending(label, self._of(self.main[index], sentences)) + restart
            ):
                total += forecast.seconds_for((label, turn[0].scenario), self._units(turn))
        return total

    @staticmethod
    def _of(turns: Iterable[Turn], sentences: set[str]) -> list[Turn]:
        return [turn for turn in turns if (turn[0].after or turn[0].sentence) in sentences]

    def _units(self, turn: Turn) -> int:
        return sum(self._length(step.sentence) for step in turn)

    def _length(self, sentence: str) -> int:
        return max(1, self._context.utterances[sentence].prepared.length)
