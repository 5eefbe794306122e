"""The turns of each round, and how much work is left in them."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence

from bench._plan.turns import Turn, restart_turns
from bench._record.scenarios import NOVEL
from bench._runner.budget import START, Work
from bench._runner.measure.context import RunContext
from bench._runner.measure.ledger import Ledger
from bench._runner.measure.spool import KEPT_IN_A_ROUND

_LOOKAHEAD = 20
_ROUNDS_OF_TEXT = 10
"""The text must last for this many rounds, however fast the backends are."""


class Agenda:
    def __init__(self, context: RunContext, ledger: Ledger) -> None:
        plan, scenarios = ledger.writer.header.plan, context.settings.amount.scenarios or ()
        self.main = context.setup.planner.turns(plan)
        # A restart is a whole start for two requests, so a run that saves time has only one.
        self.restart = [
            [] if index and plan.has_long_rounds else restart_turns(round_, scenarios)
            for index, round_ in enumerate(plan.rounds)
        ]
        self.is_shortened = False
        sentences = sum(len(round_.novel) for round_ in plan.rounds)
        self._most_sentences = min(KEPT_IN_A_ROUND, sentences / _ROUNDS_OF_TEXT)
        self._utterances, self._ledger = context.utterances, ledger

    def turns(self, index: int) -> list[Turn]:
        return self.main[index] + self.restart[index]

    def novel(self, index: int) -> list[str]:
        return [turn[0].sentence for turn in self.main[index] if turn[0].scenario == NOVEL]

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
            work.update(self.requests(first + again, [label]))
        return work

    def requests(self, turns: Iterable[Turn], labels: Sequence[str]) -> Work:
        work: Work = Counter()
        for turn in (turn for turn in turns if turn[0].scenario not in self._ledger.omitted):
            work.update({(label, turn[0].scenario): self.length(turn) for label in labels})
        return work

    def least_work(self, index: int, rounds: Sequence[Sequence[str]]) -> Work:
        """Return that of rounds of these variants, the last with no more than one sentence."""
        *whole, (last, labels) = enumerate(rounds, index)
        least = self.work(last, labels, self.novel(last)[:1])
        return sum((self.work(*each) for each in whole), least)

    def shorten(self, index: int, sentences: Container[str]) -> None:
        """Drop the others for every variant and scenario, so that figures stay comparable."""
        self.main[index], self.is_shortened = self._of(index, sentences), True

    def next_block(self, index: int) -> int | None:
        """Find a later round that this one may take over: one whose shapes it has not met."""
        own, later = self.novel(index), range(index + 1, len(self.main))
        if len(own) >= self._most_sentences:
            return None
        met = self._shapes(own)
        return next((p for p in later[:_LOOKAHEAD] if not met & self._shapes(self.novel(p))), None)

    def take_over(self, index: int, block: int) -> None:
        self.main[index] += self.main.pop(block)
        del self.restart[block]

    def _shapes(self, sentences: Iterable[str]) -> set[int]:
        return set(filter(None, (self._utterances[name].stock_length for name in sentences)))

    def _of(self, index: int, sentences: Container[str]) -> list[Turn]:
        return [t for t in self.main[index] if (t[0].after or t[0].sentence) in sentences]
