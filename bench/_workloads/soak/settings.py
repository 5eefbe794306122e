"""The settings of a soak."""

from bench._record.data import Positive
from bench._workloads.standard.settings import Workload


class Soak(Workload, frozen=True):
    mark = "soak_s"
    key = "soak"
    compares_variants = False
    planned_by = "soak.plan:SoakPlanner"
    analysed_by = "soak.figures:SoakAnalysis"
    presented_by = "soak.words:SoakPresentation"

    soak_s: Positive
    """The variants share this much time for their requests."""
