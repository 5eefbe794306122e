"""The settings of a conversation."""

from bench._record.data import Positive
from bench._workloads.standard.settings import Workload


class Converse(Workload, frozen=True):
    mark = "feed"
    key = "conversation"
    compares_variants = False
    sends_text = True
    planned_by = "converse.plan:ConversePlanner"
    played_by = "converse.play:ConversePlayer"
    analysed_by = "converse.figures:ConverseAnalysis"
    presented_by = "converse.words:ConversePresentation"

    feed: Positive
    """In words a second."""
