"""What a workload adds to the figures that every run has."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct

from bench._analysis.durations import StockDurations
from bench._analysis.fidelity import FidelityFigures
from bench._analysis.grouping import VariantLog, planned_novel
from bench._analysis.likeness import Judged
from bench._analysis.notes import Kind, Note
from bench._record.header import Header
from bench._record.scenarios import NOVEL
from bench._record.settings import Ceiling


class Measured(NamedTuple):
    """What a backend's figures are made from."""

    log: VariantLog
    header: Header
    durations: StockDurations
    fidelity: FidelityFigures
    why_none: str


class Figures(Struct, frozen=True):
    """Those of a backend that only one workload has."""

    @property
    def grades_against_itself(self) -> bool:
        return False

    @property
    def has_fault(self) -> bool:
        return False

    @property
    def gated(self) -> dict[Ceiling, float | None]:
        """Those that `--fail-above` takes in place of the usual ones."""
        return {}


class Analysis:
    revisits_novel_sentences = True
    """Whether every scenario has the same sentences, so that their times can be mixed."""
    expects_new_shapes = True

    def figures(self, of: Measured) -> Figures | None:
        return None

    def faults(self, log: VariantLog) -> Iterable[Judged]:
        """Return what its own checks found, which counts towards the grade."""
        return ()

    def interruption(self, header: Header, measured: Sequence[VariantLog]) -> Note:
        done = min((len(log.by_scenario[NOVEL]) for log in measured), default=0)
        planned = planned_novel(header)
        early = f"after {done} of {planned} new sentences"
        return Note(Kind.INCOMPLETE, when=early if done < planned else "before its last steps")
