"""Shows a run's progress on stderr. It draws only between requests, so it costs no timed CPU."""

import bisect
import math
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Column, Table

from bench._record.scenarios import NOVEL, REPEAT
from bench._report.escaping import printable
from bench._report.text import duration
from bench._runner.observer import Observer, Progress

_REDRAW_S = 0.2
"""A step with another name is drawn at once, and one with the same name this seldom."""


@contextmanager
def shown_progress() -> Iterator[Observer]:
    console = Console(stderr=True, highlight=False, markup=False, emoji=False)
    if not console.is_terminal or console.is_dumb_terminal:
        yield _Lines()
        return
    with Live(console=console, auto_refresh=False, transient=True) as live:
        yield _Display(live)


def _time_left(progress: Progress) -> str:
    if progress.seconds_left is None:
        return ""
    minutes, rest = divmod(round(progress.seconds_left), 60)
    return f"{'at most' if progress.may_end_sooner else 'about'} {minutes}:{rest:02} left"


class _Lines(Observer):
    """For a log: a line for each stage."""

    _left = ""

    def say(self, text: str) -> None:
        print(printable(text), file=sys.stderr)

    def stage(self, text: str) -> None:
        self.say(f"{text}, {self._left}" if self._left else text)
        self._left = ""

    def progress(self, activity: str, progress: Progress) -> None:
        self._left = _time_left(progress)


class _Display(Observer):
    """For a terminal: the times so far, and under them what is happening."""

    def __init__(self, live: Live) -> None:
        self._live = live
        self._stage, self._activity, self._progress = "Starting", "", Progress()
        self._labels: Sequence[str] = ()
        self._heading = ""
        self._times: dict[tuple[str, str], list[float]] = defaultdict(list)
        self._drawn_at = -math.inf

    def say(self, text: str) -> None:
        self._live.console.print(printable(text))

    def stage(self, text: str) -> None:
        self._stage, self._activity = text, ""
        self._draw()

    def progress(self, activity: str, progress: Progress) -> None:
        is_due = activity != self._activity or time.monotonic() > self._drawn_at + _REDRAW_S
        self._activity, self._progress = activity, progress
        if is_due:
            self._draw()

    def timing(self, labels: Sequence[str], kind_of_weights: str) -> None:
        self._labels = labels
        self._heading = "so far" + f" ({kind_of_weights} weights)" * (kind_of_weights != "real")

    def timed(self, label: str, scenario: str, ms: float) -> None:
        bisect.insort(self._times[label, scenario], ms)

    def _draw(self) -> None:
        line = Table.grid(Column(), Column(), Column(), Column(no_wrap=True, ratio=1), padding=1)
        line.expand = True
        bar = ProgressBar(1, self._progress.share_done, width=20)
        line.add_row(
            printable(self._stage), bar, _time_left(self._progress), printable(self._activity)
        )
        self._live.update(Group(self._table(), line) if self._labels else line, refresh=True)
        self._drawn_at = time.monotonic()

    def _table(self) -> Table:
        figures = (Column(name, justify="right") for name in ("sentences", "new", "repeated"))
        table = Table(Column(self._heading, no_wrap=True), *figures, box=None, pad_edge=False)
        for label in self._labels:
            new, again = (self._times[label, scenario] for scenario in (NOVEL, REPEAT))
            table.add_row(printable(label), str(len(new)), _median(new), _median(again))
        return table


def _median(ordered: Sequence[float]) -> str:
    middle = len(ordered) // 2
    return duration((ordered[middle] + ordered[~middle]) / 2) if ordered else ""
