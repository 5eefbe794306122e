"""The settings of a load test."""

from typing import TYPE_CHECKING

from bench._record.data import Count, NonNegative, Positive, Share
from bench._workloads.standard.settings import Workload

if TYPE_CHECKING:
    from bench._workloads.standard.figures import Analysis
    from bench._workloads.standard.plan import Planner
    from bench._workloads.standard.play import Player
    from bench._workloads.standard.words import Presentation


class Load(Workload, frozen=True):
    mark = "level_s"
    key = "load"
    compares_variants = False

    level_s: Positive
    listeners: tuple[Count, ...] = ()
    rates: tuple[Positive, ...] = ()
    audible_limit_ms: NonNegative = 1000.0
    stall_limit_ms: NonNegative = 100.0
    repeat_rate: Share = 0.0

    @property
    def is_search(self) -> bool:
        """With no levels named, it searches for the capacity."""
        return not (self.listeners or self.rates)

    def planner(self) -> "type[Planner]":
        from bench._workloads.load.plan import LoadPlanner

        return LoadPlanner

    def player(self) -> "Player":
        from bench._workloads.load.play import LoadPlayer

        return LoadPlayer()

    def analysis(self) -> "Analysis":
        from bench._workloads.load.figures import LoadAnalysis

        return LoadAnalysis()

    def presentation(self) -> "Presentation":
        from bench._workloads.load.words import LoadPresentation

        return LoadPresentation()
