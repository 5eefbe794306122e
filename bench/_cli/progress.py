"""Shows a run's progress on stderr. It draws only between turns, so it costs no timed CPU."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from rich.table import Column

from bench._report.escaping import printable
from bench._runner.observer import Observer


@contextmanager
def shown_progress() -> Iterator[Observer]:
    console = Console(stderr=True, highlight=False, markup=False, emoji=False)
    if not console.is_terminal or console.is_dumb_terminal:
        yield _Lines()
        return
    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=20),
        TextColumn("{task.fields[left]}", markup=False),
        TextColumn(
            "{task.fields[activity]}",
            "dim",
            markup=False,
            table_column=Column(ratio=1, no_wrap=True),
        ),
        console=console,
        auto_refresh=False,
        transient=True,
        expand=True,
    ) as bar:
        yield _Bar(bar)


def _time_left(seconds: float | None) -> str:
    if seconds is None:
        return ""
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}:{rest:02} left"


class _Lines(Observer):
    """For a log: a line for each stage."""

    _left = ""

    def say(self, text: str) -> None:
        print(printable(text), file=sys.stderr)

    def stage(self, text: str) -> None:
        self.say(f"{text}, about {self._left}" if self._left else text)

    def progress(self, activity: str, share_done: float, seconds_left: float | None) -> None:
        self._left = _time_left(seconds_left)


class _Bar(Observer):
    def __init__(self, bar: Progress) -> None:
        self._bar = bar
        self._task = bar.add_task("Starting", total=1, left="", activity="")

    def say(self, text: str) -> None:
        self._bar.console.print(printable(text))

    def stage(self, text: str) -> None:
        self._bar.update(self._task, description=printable(text), refresh=True)

    def progress(self, activity: str, share_done: float, seconds_left: float | None) -> None:
        left, activity = _time_left(seconds_left), printable(activity)
        self._bar.update(
            self._task, completed=share_done, left=left, activity=activity, refresh=True
        )
