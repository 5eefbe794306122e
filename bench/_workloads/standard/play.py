"""What a workload does between the rounds, and after them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from bench._analysis.grouping import VariantLog, group
from bench._analysis.stats.error_rate import at_early_look
from bench._digest.digesting import make_digest
from bench._judge.judgement import Judgement
from bench._judge.traffic import Traffic
from bench._plan.size import usual_size
from bench._plan.turns import Turn
from bench._record.events import Event, Finished
from bench._record.record import Record
from bench._record.scenarios import NOVEL, WARM
from bench._runner.measure.context import RunContext
from bench._runner.measure.ledger import Ledger
from bench._runner.measure.measured_process import MeasuredProcess

_ENOUGH_SENTENCES, _ENOUGH_SENTENCE_SECONDS = 16, 80
Fits = Callable[[Sequence[Sequence[str]]], bool]
"""Whether there is time for some more rounds, given who would take each."""


class Player:
    def take(
        self, process: MeasuredProcess, turn: Turn, context: RunContext, ledger: Ledger
    ) -> None:
        process.take(turn)

    def review(self, record: Record, rounds: int, fits: Fits) -> list[Event]:
        """After `rounds` of an open number, end the variants of which enough is known."""
        rule, found = record.header.plan.stopping, outlook(record, rounds)
        # With no time for another round this is the last look, which is the report's to take.
        if not rule or (rounds >= rule.first_look and not fits([found.needed or found.known])):
            return []
        return [Finished(variant=label, rounds=rounds, reason="decided") for label in found.known]

    def after_rounds(self, context: RunContext, ledger: Ledger) -> None:
        pass


class Outlook(NamedTuple):
    """Of the variants that are still playing."""

    needed: list[str]
    known: list[str]
    lacks_only_sentences: bool = False
    """Whether an open comparison could be decided without another process."""


def outlook(record: Record, rounds: int) -> Outlook:
    settings, rule, logs = record.header.settings, record.header.plan.stopping, group(record)
    playing = [log.label for log in logs if log.status == "ok" and not log.finished]
    if rule is None or (rounds < rule.first_look and not rule.looks_at_once):
        return Outlook(playing, [])
    run = make_digest(record, logs)
    looked = tuple(variant.at(at_early_look(rule, rounds)) for variant in run.variants)
    traffic = Traffic(min_effect=settings.thresholds.min_effect)
    judgement = Judgement(replace(run, variants=looked), traffic, settings.thresholds.fail_slower)
    if not judgement.pairs and rounds < usual_size(settings).rounds:
        return Outlook(playing, [])
    needed = judgement.still_needed(playing, for_a_winner_alone=settings.amount.quick)
    if rounds < rule.first_look and not _has_heard_enough(logs):
        needed = playing
    is_near = any(pair.is_beyond_bias for k, pair in judgement.pairs.items() if k in needed)
    return Outlook(needed, [label for label in playing if label not in needed], is_near)


def _has_heard_enough(logs: Sequence[VariantLog]) -> bool:
    """The cheaper sentences are, the more a run hears first: they may show that a backend stalls.

    That is two if their requests took 40 s, four in 20 s, and never over sixteen.
    """
    sentences = max(len(log.by_scenario[NOVEL]) for log in logs)
    ms = sum(sample.ms for log in logs for sample in log.samples if sample.scenario in WARM)
    return sentences >= _ENOUGH_SENTENCES or sentences * ms / 1000 >= _ENOUGH_SENTENCE_SECONDS
