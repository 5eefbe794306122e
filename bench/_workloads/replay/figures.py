"""A log's requests, in its order."""

from msgspec.structs import asdict

from bench._analysis.latency import Latency, summarize_latency
from bench._record.scenarios import WARM
from bench._workloads.standard.figures import Analysis, Figures, Measured


class ReplayFigures(Latency, Figures, frozen=True):
    """All of the log's requests together."""


class ReplayAnalysis(Analysis):
    revisits_novel_sentences = False

    def figures(self, of: Measured) -> Figures | None:
        replayed = [s for name in WARM for s in of.log.by_scenario.get(name, {}).values()]
        latency = summarize_latency(replayed, of.header, of.durations, of.why_none)
        return ReplayFigures(**asdict(latency))
