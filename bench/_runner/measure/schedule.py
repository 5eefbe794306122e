"""How long a round is, and whether another follows. It asks the budget and the workload."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence

from bench._judge.traffic import NOTABLE_GAIN
from bench._plan.size import BLOCK
from bench._plan.turns import Turn
from bench._record.events import Omitted, Process, Stopped
from bench._record.scenarios import NOVEL, REPEAT, REVISIT
from bench._runner.budget import START, Work
from bench._runner.measure.agenda import Agenda
from bench._runner.measure.context import RunContext
from bench._runner.measure.ledger import Ledger
from bench._workloads.standard.play import Outlook, outlook

_CHEAP_MS = 5000


class Schedule:
    def __init__(self, context: RunContext, ledger: Ledger) -> None:
        self.agenda = Agenda(context, ledger)
        self.index = 0
        self.started: set[str] = set()
        self._begun: set[str] = set()
        """The variants that this round has started, and the new sentences that it has begun."""
        self._context, self._ledger, self._budget = context, ledger, context.workspace.budget
        self._plan = ledger.writer.header.plan

    @property
    def playing(self) -> list[str]:
        return [v.label for v in self._context.variants if self._ledger.is_playing(v.label)]

    @property
    def is_last(self) -> bool:
        return self.index == len(self.agenda.main) - 1

    @property
    def least_rounds(self) -> int:
        return self._plan.stopping.first_look if self._plan.stopping else 1

    @property
    def shares(self) -> int:
        """Among how many rounds the time that is left is shared. The first may be the only one."""
        return (
            2 if self._plan.has_long_rounds and not self.index else self.least_rounds - self.index
        )

    def work_left(self) -> Work:
        rounds = range(self.index, len(self.agenda.main))
        return sum((self.agenda.work(index, self.playing) for index in rounds), Counter())

    def was_begun(self, index: int) -> bool:
        """A resumed run does not look at its earlier rounds a second time."""
        return any(isinstance(e, Process) and e.round >= index for e in self._ledger.writer.events)

    def omit_needless(self) -> None:
        """If no variant is quicker on an immediate repeat, none can be on a later one."""
        ledger, settings = self._ledger, self._context.settings
        is_open = settings.amount.quick and "scenarios" in settings.as_typed.implied
        if self.index or not (is_open and self._plan.has_long_rounds) or ledger.omitted:
            return
        totals: dict[tuple[str, str], float] = defaultdict(float)
        for label, name in itertools.product(self.playing, self.agenda.novel(0)[:2]):
            new, again = (ledger.samples.get((label, each, name)) for each in (NOVEL, REPEAT))
            if not (new and again) or (label, REVISIT, name) in ledger.samples:
                return
            totals[label, NOVEL] += new.ms
            totals[label, REPEAT] += again.ms
        gains = (totals[label, NOVEL] / totals[label, REPEAT] for label in self.playing)
        if max(gains, default=0) < NOTABLE_GAIN and sum(totals.values()) > _CHEAP_MS:
            ledger.emit(Omitted(scenario=REVISIT))

    def begin(self, turn: Turn, *, all_are_waiting: bool) -> None:
        """Begin a new sentence if it is needed and all can finish it in time, or end the round."""
        if turn[0].sentence in self._begun or not self.agenda.holds(self.index, turn):
            return
        with_it = {*self._begun, turn[0].sentence}
        work = self.agenda.work(self.index, self.playing, with_it, self.started)
        # The first two are what an interval needs, so they may take more than the round's share.
        is_second = len(with_it) == 2 and not self.index and self._plan.has_long_rounds
        fits = self._budget.allows(work) if is_second else self._budget.fits_in_round(work)
        may_look = all_are_waiting and len(self._begun) >= BLOCK
        if not self._begun or (fits and not (may_look and self._is_mostly_known(self._peek()))):
            self._begun = with_it
        else:
            self.agenda.shorten(self.index, self._begun)

    def lengthen(self, *, all_are_waiting: bool = False) -> bool:
        """Add a block to the round, if that is worth its time."""
        agenda, playing = self.agenda, self.playing
        if not self._plan.has_long_rounds or self.was_begun(self.index + 1) or not playing[1:]:
            return False
        if (block := agenda.next_block(self.index)) is None:
            return False
        more = agenda.requests(agenda.main[block], playing)
        if not self._budget.fits_in_round(more + self._owed()):
            return False
        found = self._peek() if all_are_waiting else Outlook(playing, [])
        if self._is_mostly_known(found) or not (found.lacks_only_sentences or self._is_short()):
            return False
        agenda.take_over(self.index, block)
        return True

    def next_round(self) -> None:
        """Decide whether the run goes on, and with which variants."""
        if not self._ledger.has_stopped and not self.was_begun(self.index + 1):
            self._review()
        self.index, self.started, self._begun = self.index + 1, set(), set()

    def _owed(self) -> Work:
        return self.agenda.work(self.index, self.playing, None, self.started)

    def _speaking_s(self, labels: Sequence[str]) -> float:
        return self._budget.seconds_for(self.agenda.requests(self.agenda.main[self.index], labels))

    def _is_short(self) -> bool:
        """Whether the round's requests are not yet worth its starts, or no new one's would be."""
        starts: Work = Counter({(label, START): 1 for label in self.playing})
        # Short rounds find a plain difference soon, and long ones waste less time on starts.
        wanted_s = self._budget.seconds_for(starts) * max(1, 1.5 * self.index**0.75)
        if self._speaking_s(self.playing) < wanted_s:
            return True
        is_free = self.index + 1 >= self.least_rounds
        return is_free and not self._budget.fits(sum([starts] * 3, self._owed()), len(starts))

    def _peek(self) -> Outlook:
        """From the first look on, one in mid-round would add to the chance of a false verdict."""
        if not self._plan.has_long_rounds or self.index + 1 >= self.least_rounds:
            return Outlook(self.playing, [])
        return outlook(self._ledger.writer.snapshot(between_rounds=True), self.index + 1)

    def _is_mostly_known(self, found: Outlook) -> bool:
        """Whether more sentences would mostly go to variants of which enough is known."""
        return bool(found.known) and self._speaking_s(found.known) > self._speaking_s(found.needed)

    def _review(self) -> None:
        ledger = self._ledger
        if self._plan.has_long_rounds and not self.index:
            self._budget.leave_time_to_go_on()
        if self._plan.stopping:
            review = self._context.settings.workload.player().review
            record = ledger.writer.snapshot(between_rounds=True)
            for event in review(record, self.index + 1, self._fits):
                ledger.emit(event)
        if self.is_last:
            if self._plan.has_long_rounds:
                ledger.emit(Stopped(reason="out-of-text"))
            elif self.agenda.is_shortened:
                ledger.emit(Stopped(reason="deadline"))
        elif ledger.finished and not self.playing:
            ledger.emit(Stopped(reason="decided"))
        elif self.playing and not self._fits([self.playing]):
            ledger.emit(Stopped(reason="deadline"))

    def _fits(self, rounds: Sequence[Sequence[str]]) -> bool:
        """Whether there is time for further rounds, given who would take each."""
        if self.index + len(rounds) >= len(self.agenda.main):
            return False
        work = self.agenda.least_work(self.index + 1, rounds)
        return self._budget.fits(work, variant_rounds=sum(map(len, rounds)))
