"""A kind of run: the settings that only it has, and the way to the rest of its code."""

from typing import TYPE_CHECKING, ClassVar

from bench._record.data import Role

if TYPE_CHECKING:
    from bench._workloads.standard.figures import Analysis
    from bench._workloads.standard.judging import Judge
    from bench._workloads.standard.plan import Planner
    from bench._workloads.standard.play import Player
    from bench._workloads.standard.words import Presentation


class Workload(Role, frozen=True):
    """Each part is imported when it is asked for, so that a report loads no runner."""

    mark: ClassVar[str] = ""
    """The flat key that is set for this workload alone. If it is no field, it is a switch."""
    key: ClassVar[str] = ""
    """Under which a backend has this workload's own figures in JSON, if there are any."""
    compares_variants: ClassVar[bool] = True
    """If not, its own finding, tables and notes stand in place of the usual ones."""
    sends_text: ClassVar[bool] = False
    """Whether built-in models too are given text, which they convert on the clock."""
    trusts_the_first: ClassVar[bool] = False
    """Whether the first variant's sound is the one that the others must keep."""

    def planner(self) -> "type[Planner]":
        from bench._workloads.standard.plan import Planner

        return Planner

    def player(self) -> "Player":
        from bench._workloads.standard.play import Player

        return Player()

    def analysis(self) -> "Analysis":
        from bench._workloads.standard.figures import Analysis

        return Analysis()

    def judge(self) -> "Judge":
        from bench._workloads.standard.judging import Judge

        return Judge()

    def presentation(self) -> "Presentation":
        from bench._workloads.standard.words import Presentation

        return Presentation()
