"""For a backend that runs files made ahead of time. The core times and watches each step."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench._api.engine import EngineContext


@dataclass(frozen=True)
class ExportStep:
    """Announces the work that comes next, such as "partition" of the vocoder's last program."""

    stage: str
    program: str
    step: str
    share_done: float = 0.0


@dataclass(frozen=True)
class Program:
    """A file that has been written."""

    stage: str
    file: str
    nodes: int | None = None
    delegated_nodes: int | None = None
    planned_bytes: int | None = None
    """The buffers that the runtime will set aside, apart from weights and delegates' own."""
    use: str = ""
    """A sentence on where else the file can be used, for the report."""


class Exporter(ABC):
    """Runs in a process of its own, before any timing. It sees only its own options."""

    def __init__(self, context: EngineContext) -> None:
        self.context = context

    @abstractmethod
    def export(self, form: Any, example: Any, folder: Path) -> Iterator[ExportStep | Program]:
        """Write files into `folder`. `example` is a model input to trace with."""


class Inspector(ABC):
    """Loads and runs exported files, anyone's, while the core reads the process's memory."""

    def __init__(self, context: EngineContext) -> None:
        self.context = context

    @abstractmethod
    def load(self, file: Path) -> int | None:
        """Load the file and keep it. Return its planned bytes."""

    @abstractmethod
    def run(self, file: Path) -> None:
        """Run all of a loaded file once, on the largest inputs that it takes."""
