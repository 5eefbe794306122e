"""The settings of a soak."""

from typing import TYPE_CHECKING

from bench._record.data import Positive
from bench._workloads.standard.settings import Workload

if TYPE_CHECKING:
    from bench._workloads.standard.figures import Analysis
    from bench._workloads.standard.plan import Planner
    from bench._workloads.standard.words import Presentation


class Soak(Workload, frozen=True):
    mark = "soak_s"
    key = "soak"
    compares_variants = False

    soak_s: Positive
    """The variants share this much time for their requests."""

    def planner(self) -> "type[Planner]":
        from bench._workloads.soak.plan import SoakPlanner

        return SoakPlanner

    def analysis(self) -> "Analysis":
        from bench._workloads.soak.figures import SoakAnalysis

        return SoakAnalysis()

    def presentation(self) -> "Presentation":
        from bench._workloads.soak.words import SoakPresentation

        return SoakPresentation()
