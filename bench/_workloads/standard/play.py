"""What a workload does between the rounds, and after them."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from bench._analysis.grouping import group
from bench._analysis.stats.error_rate import at_early_look
from bench._digest.digesting import make_digest
from bench._judge.judgement import Judgement
from bench._judge.traffic import Traffic
from bench._plan.size import usual_size
from bench._record.events import Event, Finished
from bench._record.record import Record
from bench._runner.measure.context import RunContext
from bench._runner.measure.ledger import Ledger

Fits = Callable[[Sequence[Sequence[str]]], bool]
"""Whether there is time for some more rounds, given who would take each."""


class Player:
    def review(self, record: Record, rounds: int, fits: Fits) -> list[Event]:
        """Return what follows from the first `rounds`, if their number is open."""
        return review(record, rounds, fits)

    def after_rounds(self, context: RunContext, ledger: Ledger) -> None:
        pass


def review(record: Record, rounds: int, fits: Fits) -> list[Event]:
    """End the variants of which a run with open rounds knows enough."""
    settings, rule = record.header.settings, record.header.plan.stopping
    logs = group(record)
    playing = [log.label for log in logs if log.status == "ok" and not log.finished]
    # With no time for another round this is the last look, which is the report's to take.
    is_early = fits([playing])
    if rule is None or rounds < rule.first_look or not is_early:
        return []
    run = make_digest(record, logs)
    looked = tuple(variant.at(at_early_look(rule, rounds)) for variant in run.variants)
    traffic = Traffic(min_effect=settings.thresholds.min_effect)
    judgement = Judgement(replace(run, variants=looked), traffic, settings.thresholds.fail_slower)
    if not judgement.pairs and rounds < usual_size(settings).rounds:
        return []
    pairs = ((pair.old.label, label) for label, pair in judgement.pairs.items())
    is_open = (
        pair for pair in pairs if {*pair} <= {*playing} and not judgement.is_settled(pair[1])
    )
    undecided = {label for pair in is_open for label in pair}
    return [
        Finished(variant=label, rounds=rounds, reason="decided")
        for label in playing
        if label not in undecided
    ]
