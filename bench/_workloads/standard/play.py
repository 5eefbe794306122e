"""What a workload does between the rounds, and after them."""

from collections.abc import Callable, Sequence

from bench._analysis.comparison import with_baselines
from bench._analysis.grouping import VariantLog, group
from bench._analysis.stats.looks import tests_at_early_look
from bench._analysis.stopping import is_decided, is_near_gate
from bench._plan.size import usual_size
from bench._record.events import Event, Finished
from bench._record.record import Record
from bench._runner.measure.context import ReadyVariant, RunContext
from bench._runner.measure.ledger import Ledger
from bench._runner.observer import Observer

Fits = Callable[[Sequence[Sequence[str]]], bool]
"""Whether there is time for some more rounds, given who would take each."""


class Player:
    def review(self, record: Record, rounds: int, fits: Fits) -> list[Event]:
        """Return what follows from the first `rounds`, if their number is open."""
        return review(record, rounds, fits)

    def after_rounds(
        self,
        variants: Sequence[ReadyVariant],
        context: RunContext,
        ledger: Ledger,
        observer: Observer,
    ) -> None:
        pass


def review(record: Record, rounds: int, fits: Fits) -> list[Event]:
    """End the variants of which a run with open rounds knows enough."""
    settings, rule = record.header.settings, record.header.plan.stopping
    measured = [log for log in group(record) if log.status == "ok"]
    # With no time for another round this is the last look, which is the report's to take.
    is_early = fits([[log.label for log in measured if not log.finished]])
    if rule is None or rounds < rule.first_look or not is_early:
        return []
    pairs = with_baselines(measured)
    if not pairs and rounds < usual_size(settings).rounds:
        return []
    tests = tests_at_early_look(rule, rounds)

    def is_open(baseline: VariantLog, rival: VariantLog) -> bool:
        if baseline.finished or rival.finished:
            return False
        if not is_decided(baseline, rival, len(pairs), tests, settings.thresholds.min_effect):
            return True
        limit = settings.thresholds.fail_slower
        return limit is not None and is_near_gate(baseline, rival, tests, limit)

    undecided = {log.label for pair in pairs if is_open(*pair) for log in pair}
    return [
        Finished(variant=log.label, rounds=rounds, reason="decided")
        for log in measured
        if not log.finished and log.label not in undecided
    ]
