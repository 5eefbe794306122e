"""A run's time: when it is up, what work will fit before then, and when a step is cut off."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from bench._api.errors import BenchError
from bench._record.settings import Settings
from bench._runner.observer import Progress

START = "start"
Activity = tuple[str, str]
"""A variant's label, and what it does: `START` or a scenario."""
Work = Counter[Activity]
"""So many starts, or so much length of input."""

_GRACE_S = 5.0
"""A step that is under way at the deadline has this long to end."""
_LEAST_TO_MEASURE_S, _LEAST_TO_GO_ON_S = 180.0, 120.0
"""What a deadline that gives way leaves after preparation, and after the first round."""
_MOST_FOR_DRAWING = 0.03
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
    """It covers preparation and the rounds. The deadline of `--budget` is firm. One that is only
    implied gives way until the first round is over, or a long download or a slow first start would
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
        self._worked_s = self._worked_before_s = 0.0
        """In all, and before this round."""
        self._overhead_s = 0.0
        """For each variant in the last round: all but its starts, its turns and their grading."""
        self._graded_s = 0.0
        self._grading_share: float | None = None
        """What grading added to the work of the last round."""
        self._variant_rounds: int | None = None
        """How many are left, in a run that will play them all."""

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
    def drawing_s(self) -> float:
        """How long to spend on preparing more sentences than the run cannot do without."""
        return self._seconds * _MOST_FOR_DRAWING

    def seconds_for(self, work: Work) -> float:
        return sum(amount * (self._pace(activity) or 0) for activity, amount in work.items())

    def fits(self, work: Work, variant_rounds: int) -> bool:
        """Whether further rounds end in time. Each variant in each has its overhead."""
        return self._all_told_s(work, variant_rounds) <= self.left_s * _PLANNED_SHARE

    def allows(self, work: Work) -> bool:
        """Whether the first round can do this, without which the run has no result."""
        return not self._is_firm or self.fits(work, 0)

    def fits_in_round(self, work: Work) -> bool:
        return time.monotonic() + self._all_told_s(work, 0) <= self._round_ends

    def progress(self) -> Progress:
        """No time is promised before a round has shown what grading and all else add to it."""
        left_s = min(self.left_s, self._work_ends - time.monotonic())
        share = self.spent_s / (self.spent_s + left_s) if left_s > 0 else 0
        limit = Progress(share, left_s if 0 < left_s < math.inf else None, may_end_sooner=True)
        if self._variant_rounds is None or self._grading_share is None:
            return limit
        needed_s = self._all_told_s(self._expected, self._variant_rounds)
        share = self.spent_s / (self.spent_s + needed_s)
        return limit if needed_s > left_s else Progress(share, needed_s or None)

    # Verbs, in the order in which a run uses them.

    def leave_time_to_measure(self) -> float:
        """Return by how many seconds a deadline that gives way had to move."""
        return self._leave(_LEAST_TO_MEASURE_S)

    def leave_time_to_go_on(self) -> None:
        """A slow variant may have used up the time in the first round, and then left.

        That round also had the scored sentences and the audit, so it foretells no overhead.
        """
        self._overhead_s, self._grading_share = 0.0, None
        self._leave(_LEAST_TO_GO_ON_S)

    def expect(self, work: Work, variant_rounds: int, at_most_s: float | None = None) -> None:
        self._variant_rounds = variant_rounds
        self._expected, self._work_ends = work, time.monotonic() + (at_most_s or math.inf)

    @contextmanager
    def round(self, index: int, shares: int, variants: int) -> Iterator[None]:
        """Give a round its share, which leaves time for the rounds that an interval needs."""
        began, variants = time.monotonic(), max(1, variants)
        share_s = self.left_s * _PLANNED_SHARE / max(1, shares)
        self._round_ends = began + share_s - self._overhead_s * variants
        self._cut_off_at = self._deadline + _GRACE_S if self._is_firm or index else math.inf
        yield
        self._cut_off_at = math.inf
        if worked_s := self._worked_s - self._worked_before_s:
            self._overhead_s = (time.monotonic() - began - worked_s - self._graded_s) / variants
            self._grading_share = self._graded_s / worked_s
        self._worked_before_s, self._graded_s = self._worked_s, 0.0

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
        began, cut_off_at, self._cut_off_at = time.monotonic(), self._cut_off_at, math.inf
        try:
            yield
        finally:
            self._graded_s += time.monotonic() - began
            self._cut_off_at = cut_off_at + time.monotonic() - began

    def _leave(self, least_s: float) -> float:
        moved = 0 if self._is_firm else max(0.0, least_s - self.left_s)
        self._deadline += moved
        return moved

    @property
    def _ungraded_s(self) -> float:
        """What grading the work of this round so far will still take."""
        worked_s = self._worked_s - self._worked_before_s
        return max(0.0, worked_s * (self._grading_share or 0) - self._graded_s)

    def _all_told_s(self, work: Work, variant_rounds: int) -> float:
        graded_s = self.seconds_for(work) * (1 + (self._grading_share or 0))
        return graded_s + self._ungraded_s + self._overhead_s * variant_rounds

    def _pace(self, activity: Activity) -> float | None:
        known = (alike for alike in _alike(activity) if self._done[alike])
        return next((self._done_in_s[alike] / self._done[alike] for alike in known), None)


def _alike(activity: Activity) -> list[Activity]:
    """Each activity has its own pace: one backend may be ten times slower on novel text. Until
    that is known, its variant's in any scenario stands in for it, and then every variant's."""
    label, what = activity
    return [activity, ("", START)] if what == START else [activity, (label, ""), ("", "")]
