"""How a run tells of its progress. It is never called while a request is being timed."""

from collections.abc import Sequence
from typing import NamedTuple


class Progress(NamedTuple):
    share_done: float = 0
    seconds_left: float | None = None
    may_end_sooner: bool = False


class Observer:
    """Ignores everything. The command line has one that draws."""

    def say(self, text: str) -> None:
        """Something that the user should read."""

    def stage(self, text: str) -> None:
        """A new stage has begun, such as a round."""

    def progress(self, activity: str, progress: Progress) -> None:
        """The next step of the stage is about to begin."""

    def timing(self, labels: Sequence[str], kind_of_weights: str) -> None:
        """These variants are about to be timed."""

    def timed(self, label: str, scenario: str, ms: float) -> None:
        """A request has been answered."""
