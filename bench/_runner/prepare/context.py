"""What the steps that prepare a run share."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from bench._api.cache import Cache
from bench._runner.observer import Observer
from bench._runner.process.workspace import Workspace


@dataclass(frozen=True)
class PreparationContext:
    workspace: Workspace
    observer: Observer
    cache: Cache = field(default_factory=Cache.default)
    spent_ms: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        """Tell the user now, and keep it for the report."""
        self.notes.append(text)
        self.observer.say(text)

    @contextmanager
    def timing(self, work: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.spent_ms[work] = self.spent_ms.get(work, 0) + (time.perf_counter() - start) * 1000
