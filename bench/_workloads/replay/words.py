"""What a replay adds to the usual report."""

from collections.abc import Callable, Iterable

from bench._analysis.notes import Kind, Note
from bench._report.summary import Backend, Summary
from bench._report.text import duration
from bench._workloads.standard.words import Presentation


class ReplayPresentation(Presentation):
    def work(self, summary: Summary) -> str:
        return f"{super().work(summary)} replayed"

    def request_columns(self) -> dict[str, Callable[[Backend], str]]:
        return {"replay, mean": lambda b: duration(b.replay.mean_ms if b.replay else None)}

    def notes(self, summary: Summary) -> Iterable[Note]:
        return [Note(Kind.REPLAY)]
