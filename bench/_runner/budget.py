"""A run's time: when it is up, what work will fit before then, and when a step is cut off."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from contextlib import contextmanager

from bench._api.errors import BenchError
from bench._record.settings import Settings

START = "start"
Activity = tuple[str, str]
"""A variant's label, and what it does: `START` or a scenario."""
Work = Counter[Activity]
"""So many starts, or so much length of input."""

_GRACE_S = 5.0
"""A step that is under way at the deadline has this long to end."""
_LEAST_QUICK_TIMING_S = 180.0
_MOST_FOR_DRAWING = 0.1
_MOST_FOR_A_START = 2 / 3
_PLANNED_SHARE = 0.97
"""Of the time that is left. A forecast that filled it all would overrun half the time."""
_WARM_UP_MARGIN = 1.5
"""On a pace that is known only from the warm-up."""


class OutOfTime(BenchError):
    def __init__(self) -> None:
        super().__init__(
            "The time of --budget ran out before anything could be timed.",
            "Raise it, or run again: downloads and exports that were finished are kept.",
        )


class Budget:
    """It covers preparation and the rounds. The deadline of `--budget` is firm. That of `--quick`
    alone gives way until the first round is over, or a long download or a slow first start would
    leave a volunteer with nothing to post."""

    def __init__(self, settings: Settings | None = None) -> None:
        self._seconds = (settings and settings.amount.deadline_s) or math.inf
        self._is_firm = bool(settings and settings.amount.budget_s)
        self._began = time.monotonic()
        self._deadline = self._began + self._seconds
        self._cut_off_at = self._deadline + _GRACE_S if self._is_firm else math.inf
        self._round_ends = self._work_ends = math.inf
        self._expected: Work = Counter()
        self._done: Work = Counter()
        self._done_in_s: dict[Activity, float] = defaultdict(float)
        self._worked_s = 0.0
        self._overhead_s = 0.0
        """For each variant in the last round: scoring, and all else but its starts and turns."""

    # Questions, which change nothing.

    @property
    def has_deadline(self) -> bool:
        return self._seconds < math.inf

    @property
    def spent_s(self) -> float:
        return time.monotonic() - self._began

    @property
    def left_s(self) -> float:
        return self._deadline - time.monotonic()

    @property
    def is_overdue(self) -> bool:
        """Whether the step that is under way must be cut off."""
        return time.monotonic() > self._cut_off_at

    @property
    def has_time_to_draw(self) -> bool:
        """Whether to prepare more sentences than the run cannot do without."""
        return self.spent_s <= self._seconds * _MOST_FOR_DRAWING

    def fits(self, work: Work, variant_rounds: int) -> bool:
        """Whether further rounds end in time. Each variant in each has its overhead."""
        needed_s = self._seconds_for(work) + self._overhead_s * variant_rounds
        return needed_s <= self.left_s * _PLANNED_SHARE

    def fits_in_round(self, work: Work) -> bool:
        return time.monotonic() + self._seconds_for(work) <= self._round_ends

    def progress(self, ended: Container[str]) -> tuple[float, float | None]:
        """Return the share of the work that is done, and the seconds left if they are known."""
        left = Counter({key: n for key, n in self._expected.items() if n and key[0] not in ended})
        if any(self._pace(activity) is None for activity in left):
            return 0.0, None
        left_s = self._seconds_for(left)
        share = self._worked_s / (self._worked_s + left_s) if self._worked_s else 0.0
        return share, max(0.0, min(left_s, self.left_s, self._work_ends - time.monotonic()))

    # Verbs, in the order in which a run uses them.

    def leave_time_to_measure(self) -> float:
        """Return by how many seconds a deadline that gives way had to move."""
        moved = 0 if self._is_firm else max(0.0, _LEAST_QUICK_TIMING_S - self.left_s)
        self._deadline += moved
        return moved

    def expect(self, work: Work, at_most_s: float | None) -> None:
        self._expected, self._work_ends = work, time.monotonic() + (at_most_s or math.inf)

    @contextmanager
    def round(self, index: int, *, least_rounds: int, variants: int) -> Iterator[None]:
        """Give a round its share, which leaves time for the rounds that an interval needs."""
        began, worked_s, variants = time.monotonic(), self._worked_s, max(1, variants)
        share_s = self.left_s * _PLANNED_SHARE / max(1, least_rounds - index)
        self._round_ends = began + share_s - self._overhead_s * variants
        self._cut_off_at = self._deadline + _GRACE_S if self._is_firm or index else math.inf
        yield
        self._cut_off_at = math.inf
        self._overhead_s = (time.monotonic() - began - (self._worked_s - worked_s)) / variants

    @contextmanager
    def first_start(self, others_need_s: float) -> Iterator[None]:
        """Cut it off so as to leave time for later starts, and for earlier workers to speak."""
        usual, now = self._cut_off_at, time.monotonic()
        self._cut_off_at = min(
            now + (usual - now) * _MOST_FOR_A_START, usual - others_need_s * _WARM_UP_MARGIN
        )
        try:
            yield
        finally:
            self._cut_off_at = usual

    @contextmanager
    def working(self, activity: Activity, amount: int) -> Iterator[None]:
        """Learn the pace of a start or a turn."""
        start = time.monotonic()
        try:
            yield
        finally:  # One that failed has no pace, but it is no overhead of the others' either.
            seconds = time.monotonic() - start
            self._worked_s += seconds
        self._expected[activity] = max(0, self._expected[activity] - amount)
        for alike in _alike(activity):
            self._done[alike] += amount
            self._done_in_s[alike] += seconds

    @contextmanager
    def grading(self) -> Iterator[None]:
        """What was timed is always graded, so the cut-off is put back by as long as this takes."""
        left_s, self._cut_off_at = self._cut_off_at - time.monotonic(), math.inf
        try:
            yield
        finally:
            self._cut_off_at = time.monotonic() + left_s

    def _seconds_for(self, work: Work) -> float:
        return sum(amount * (self._pace(activity) or 0) for activity, amount in work.items())

    def _pace(self, activity: Activity) -> float | None:
        known = (alike for alike in _alike(activity) if self._done[alike])
        return next((self._done_in_s[alike] / self._done[alike] for alike in known), None)


def _alike(activity: Activity) -> list[Activity]:
    """Each activity has its own pace: one backend may be ten times slower on novel text. Until
    that is known, its variant's in any scenario stands in for it, and then every variant's."""
    label, what = activity
    return [activity, ("", START)] if what == START else [activity, (label, ""), ("", "")]
