"""A log's requests, in its order."""

from msgspec.structs import asdict

from bench._analysis.durations import StockDurations
from bench._analysis.fidelity import FidelityFigures
from bench._analysis.grouping import VariantLog
from bench._analysis.latency import Latency, summarize_latency
from bench._record.header import Header
from bench._record.scenarios import WARM
from bench._workloads.standard.figures import Analysis, Figures


class ReplayFigures(Latency, Figures, frozen=True):
    """All of the log's requests together."""


class ReplayAnalysis(Analysis):
    revisits_novel_sentences = False

    def figures(
        self,
        log: VariantLog,
        header: Header,
        durations: StockDurations,
        fidelity: FidelityFigures,
        why_none: str,
    ) -> Figures | None:
        replayed = [s for name in WARM for s in log.by_scenario.get(name, {}).values()]
        return ReplayFigures(**asdict(summarize_latency(replayed, header, durations, why_none)))
