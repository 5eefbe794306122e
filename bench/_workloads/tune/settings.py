"""The settings of a search: its traffic and its limits."""

from typing import Annotated, Literal

from msgspec import Meta

from bench._record.data import Count, Share
from bench._workloads.standard.settings import Workload


class Tune(Workload, frozen=True):
    mark = "is_tuning"
    compares_variants = False
    trusts_the_first = True
    planned_by = "tune.plan:TunePlanner"
    played_by = "tune.search:TunePlayer"
    judged_by = "tune.judging:TuneJudge"
    presented_by = "tune.words:TunePresentation"

    repeat_rate: Share = 0.0
    life_requests: Annotated[int, Meta(ge=1, le=2**53)] = 1000
    traffic_lengths: tuple[Count, ...] = ()
    max_memory_bytes: Count | None = None
    allow_differs: bool = False
    allow_same_words: bool = False
    by: Literal["time", "audible", "stall"] = "time"
