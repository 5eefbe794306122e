"""Rounds of new sentences. Other workloads override what differs."""

from collections.abc import Callable

from bench._analysis.summary import Backend, Summary
from bench._plan import flags
from bench._report.blocks import Block, Table
from bench._report.text import counted


class Presentation:
    command = "run"
    flags = flags.RUN
    compares_variants = True
    """If not, the workload's own finding, tables and notes stand in place of the usual ones."""

    def title(self, summary: Summary) -> str:
        settings = summary.settings
        corpus = "standard input" if settings.corpus == "-" else settings.corpus
        return f"{summary.model}, {self.work(summary)} from {corpus}"

    def work(self, summary: Summary) -> str:
        rounds = counted(summary.settings.processes or 0, "round")
        return f"{rounds} of {counted(summary.settings.sentences or 0, 'sentence')}"

    def request_columns(self) -> dict[str, Callable[[Backend], str]]:
        return {}

    def finding(self, summary: Summary) -> str:
        return ""

    def tables(self, summary: Summary) -> list[Table]:
        return []

    def notes(self, summary: Summary) -> list[str]:
        return []

    def closing(self, summary: Summary) -> list[Block]:
        return []


PRESENTATION = Presentation()
