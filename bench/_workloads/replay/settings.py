"""A replay has no settings of its own: the log decides."""

from bench._workloads.standard.settings import Workload


class Replay(Workload, frozen=True):
    mark = "replay"
    key = "replay"
    planned_by = "replay.plan:ReplayPlanner"
    analysed_by = "replay.figures:ReplayAnalysis"
    presented_by = "replay.words:ReplayPresentation"
