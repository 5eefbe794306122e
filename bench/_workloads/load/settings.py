"""The settings of a load test."""

from bench._record.data import Count, NonNegative, Positive, Share
from bench._workloads.standard.settings import Workload


class Load(Workload, frozen=True):
    mark = "level_s"
    key = "load"
    compares_variants = False
    planned_by = "load.plan:LoadPlanner"
    played_by = "load.play:LoadPlayer"
    analysed_by = "load.figures:LoadAnalysis"
    presented_by = "load.words:LoadPresentation"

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
