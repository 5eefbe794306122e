"""The turns of each round, and how much work is left in them."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence

from bench._plan.turns import Turn, restart_turns
from bench._record.scenarios import NOVEL
from bench._runner.budget import START, Work
from bench._runner.measure.context import RunContext
from bench._runner.measure.ledger import Ledger


class Agenda:
    def __init__(self, context: RunContext, ledger: Ledger) -> None:
        plan, scenarios = ledger.writer.header.plan, context.settings.amount.scenarios or ()
        self.main = context.setup.planner.turns(plan)
        self.restart = [restart_turns(round_, scenarios) for round_ in plan.rounds]
        self.is_shortened = False
        self._utterances, self._ledger = context.utterances, ledger

    def turns(self, index: int) -> list[Turn]:
        return self.main[index] + self.restart[index]

    def holds(self, index: int, turn: Turn) -> bool:
        return any(turn[0] in planned for planned in self.turns(index))

    def length(self, turn: Turn) -> int:
        return sum(max(1, self._utterances[step.sentence].prepared.length) for step in turn)

    def work(
        self,
        index: int,
        labels: Iterable[str],
        sentences: Container[str] | None = None,
        started: Container[str] = (),
    ) -> Work:
        """Return what these still owe of a round, or of one with just these new sentences."""
        main = self.main[index] if sentences is None else self._of(index, sentences)
        work: Work = Counter()
        for label in labels:
            first, again = (self._ledger.pending(label, t) for t in (main, self.restart[index]))
            work[label, START] = bool(first and label not in started) + bool(again)
            for turn in first + again:
                work[label, turn[0].scenario] += self.length(turn)
        return work

    def least_work(self, index: int, rounds: Sequence[Sequence[str]]) -> Work:
        """Return that of rounds of these variants, the last with no more than one sentence."""
        *whole, (last, labels) = enumerate(rounds, index)
        novel = [turn[0].sentence for turn in self.main[last] if turn[0].scenario == NOVEL]
        return sum((self.work(*each) for each in whole), self.work(last, labels, novel[:1]))

    def shorten(self, index: int, sentences: Container[str]) -> None:
        """Drop the others for every variant and scenario, so that figures stay comparable."""
        self.main[index], self.is_shortened = self._of(index, sentences), True

    def _of(self, index: int, sentences: Container[str]) -> list[Turn]:
        return [t for t in self.main[index] if (t[0].after or t[0].sentence) in sentences]
