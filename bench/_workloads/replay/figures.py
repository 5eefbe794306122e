"""A log's requests, in its order."""

from typing import Any

from bench._analysis.durations import StockDurations
from bench._analysis.grouping import VariantLog
from bench._analysis.latency import summarize_latency
from bench._record.header import Header
from bench._record.scenarios import WARM
from bench._workloads.standard.figures import Analysis


class ReplayAnalysis(Analysis):
    revisits_novel_sentences = False

    def figures(
        self, log: VariantLog, header: Header, durations: StockDurations, why_none: str
    ) -> dict[str, Any]:
        replayed = [s for name in WARM for s in log.by_scenario.get(name, {}).values()]
        return {"replay": summarize_latency(replayed, header, durations, why_none)}
