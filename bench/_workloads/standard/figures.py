"""Rounds of new sentences. Other workloads override what differs."""

from collections.abc import Sequence
from typing import Any

from bench._analysis.durations import StockDurations
from bench._analysis.grouping import VariantLog, planned_novel
from bench._analysis.notes import Kind, Note
from bench._record.header import Header
from bench._record.scenarios import NOVEL


class Analysis:
    revisits_novel_sentences = True
    """Whether every scenario has the same sentences, so that their times can be mixed."""
    expects_new_shapes = True

    def figures(
        self, log: VariantLog, header: Header, durations: StockDurations, why_none: str
    ) -> dict[str, Any]:
        """Return the fields of `Backend` that only this workload has."""
        return {}

    def interruption(self, header: Header, measured: Sequence[VariantLog]) -> Note:
        done = min((len(log.by_scenario[NOVEL]) for log in measured), default=0)
        return Note(Kind.INCOMPLETE, done=done, planned=planned_novel(header))
