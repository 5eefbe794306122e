"""What a replay adds to the usual report."""

from collections.abc import Callable, Iterable

from bench._analysis.notes import Kind, Note
from bench._report.backend import Backend
from bench._report.summary import Summary
from bench._report.text import duration
from bench._workloads.replay.figures import ReplayFigures
from bench._workloads.standard.words import Presentation


class ReplayPresentation(Presentation):
    def work(self, summary: Summary) -> str:
        return f"{super().work(summary)} replayed"

    def request_columns(self) -> dict[str, Callable[[Backend], str]]:
        return {"replay, mean": _mean}

    def notes(self, summary: Summary) -> Iterable[Note]:
        return [Note(Kind.REPLAY)]


def _mean(backend: Backend) -> str:
    return duration(backend.own.mean_ms if isinstance(backend.own, ReplayFigures) else None)
