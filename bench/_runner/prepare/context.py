"""What the steps that prepare a run share."""

from dataclasses import dataclass, field

from bench._api.cache import Cache
from bench._runner.observer import Observer
from bench._runner.prepare.stopwatch import Stopwatch
from bench._runner.process.workspace import Workspace


@dataclass(frozen=True)
class PreparationContext:
    workspace: Workspace
    observer: Observer
    cache: Cache = field(default_factory=Cache.default)
    stopwatch: Stopwatch = field(default_factory=Stopwatch)
    notes: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        """Tell the user now, and keep it for the report."""
        self.notes.append(text)
        self.observer.say(text)
