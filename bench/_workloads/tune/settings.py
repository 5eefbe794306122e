"""The settings of a search: its traffic and its limits."""

from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta

from bench._record.data import Count, Share
from bench._workloads.standard.settings import Workload

if TYPE_CHECKING:
    from bench._workloads.standard.judging import Judge
    from bench._workloads.standard.plan import Planner
    from bench._workloads.standard.play import Player
    from bench._workloads.standard.words import Presentation


class Tune(Workload, frozen=True):
    mark = "is_tuning"
    compares_variants = False
    trusts_the_first = True

    repeat_rate: Share = 0.0
    life_requests: Annotated[int, Meta(ge=1, le=2**53)] = 1000
    traffic_lengths: tuple[Count, ...] = ()
    max_memory_bytes: Count | None = None
    allow_differs: bool = False
    allow_same_words: bool = False
    by: Literal["time", "audible", "stall"] = "time"

    def planner(self) -> "type[Planner]":
        from bench._workloads.tune.plan import TunePlanner

        return TunePlanner

    def player(self) -> "Player":
        from bench._workloads.tune.search import TunePlayer

        return TunePlayer()

    def judge(self) -> "Judge":
        from bench._workloads.tune.judging import TuneJudge

        return TuneJudge()

    def presentation(self) -> "Presentation":
        from bench._workloads.tune.words import TunePresentation

        return TunePresentation()
