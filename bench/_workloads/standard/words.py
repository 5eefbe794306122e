"""What a workload adds to the report of every run, or says in its place."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from bench._analysis.lists import counted
from bench._analysis.notes import Note
from bench._plan import flags
from bench._report.backend import Backend
from bench._report.blocks import Block
from bench._report.summary import Summary


class Chart(NamedTuple):
    title: str
    caption: str
    x_label: str
    y_label: str
    curves: Mapping[str, Sequence[tuple[float, float]]]
    """By label."""
    limit: float | None = None


class Lanes(NamedTuple):
    title: str
    caption: str
    spans: Mapping[str, Sequence[tuple[float, float]]]
    """By lane, from and to in milliseconds. Where the two are equal, it is a moment."""
    end_ms: float


class Presentation:
    command = "run"
    flags = flags.RUN

    def title(self, summary: Summary) -> str:
        name = summary.settings.text.corpus
        corpus = "standard input" if name == "-" else f"`{name}`"
        work = f"{self.work(summary)} from {corpus}"
        is_unused = all(backend.variant.takes_text for backend in summary.backends.values())
        return work[0].upper() + work[1:] if is_unused else f"{summary.model}, {work}"

    def work(self, summary: Summary) -> str:
        rounds = counted(summary.settings.amount.processes or 0, "round")
        if summary.judgement.run.has_long_rounds:
            most = max(backend.times.novel.n for backend in summary.backends.values())
            return f"{counted(most, 'sentence')} in {rounds}"
        return f"{rounds} of {counted(summary.settings.amount.sentences or 0, 'sentence')}"

    def request_columns(self) -> dict[str, Callable[[Backend], str]]:
        return {}

    def finding(self, summary: Summary) -> str:
        return ""

    def advice(self, summary: Summary) -> str:
        return ""

    def tables(self, summary: Summary) -> Sequence[Block]:
        return []

    def charts(self, summary: Summary) -> Iterable[Chart]:
        """Return what the HTML page shows in place of its usual plots."""
        return []

    def timelines(self, summary: Summary) -> Iterable[Lanes]:
        """The same, for what happened when."""
        return []

    def notes(self, summary: Summary) -> Iterable[Note]:
        return []

    def closing(self, summary: Summary) -> list[Block]:
        return []
