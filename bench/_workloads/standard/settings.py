"""A kind of run: the settings that only it has, and the way to the rest of its code."""

from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING, ClassVar, cast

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

    # Each part is a class, named from `bench._workloads`.
    planned_by: ClassVar[str] = "standard.plan:Planner"
    played_by: ClassVar[str] = "standard.play:Player"
    analysed_by: ClassVar[str] = "standard.figures:Analysis"
    judged_by: ClassVar[str] = "standard.judging:Judge"
    presented_by: ClassVar[str] = "standard.words:Presentation"

    def planner(self) -> "type[Planner]":
        return _imported(self.planned_by)

    def player(self) -> "Player":
        return cast("Player", _imported(self.played_by)())

    def analysis(self) -> "Analysis":
        return cast("Analysis", _imported(self.analysed_by)())

    def judge(self) -> "Judge":
        return cast("Judge", _imported(self.judged_by)())

    def presentation(self) -> "Presentation":
        return cast("Presentation", _imported(self.presented_by)())


@cache
def _imported(part: str) -> type:
    return cast(type, resolve_name(f"bench._workloads.{part}"))
