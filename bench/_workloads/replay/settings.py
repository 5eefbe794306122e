"""A replay has no settings of its own: the log decides."""

from typing import TYPE_CHECKING

from bench._workloads.standard.settings import Workload

if TYPE_CHECKING:
    from bench._workloads.standard.figures import Analysis
    from bench._workloads.standard.plan import Planner
    from bench._workloads.standard.words import Presentation


class Replay(Workload, frozen=True):
    mark = "replay"
    key = "replay"

    def planner(self) -> "type[Planner]":
        from bench._workloads.replay.plan import ReplayPlanner

        return ReplayPlanner

    def analysis(self) -> "Analysis":
        from bench._workloads.replay.figures import ReplayAnalysis

        return ReplayAnalysis()

    def presentation(self) -> "Presentation":
        from bench._workloads.replay.words import ReplayPresentation

        return ReplayPresentation()
