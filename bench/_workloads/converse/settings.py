"""The settings of a conversation."""

from typing import TYPE_CHECKING

from bench._record.data import Positive
from bench._workloads.standard.settings import Workload

if TYPE_CHECKING:
    from bench._workloads.standard.figures import Analysis
    from bench._workloads.standard.plan import Planner
    from bench._workloads.standard.play import Player
    from bench._workloads.standard.words import Presentation


class Converse(Workload, frozen=True):
    mark = "feed"
    key = "conversation"
    compares_variants = False
    sends_text = True

    feed: Positive
    """In words a second."""

    def planner(self) -> "type[Planner]":
        from bench._workloads.converse.plan import ConversePlanner

        return ConversePlanner

    def player(self) -> "Player":
        from bench._workloads.converse.play import ConversePlayer

        return ConversePlayer()

    def analysis(self) -> "Analysis":
        from bench._workloads.converse.figures import ConverseAnalysis

        return ConverseAnalysis()

    def presentation(self) -> "Presentation":
        from bench._workloads.converse.words import ConversePresentation

        return ConversePresentation()
