"""Calls an `Exporter` or an `Inspector`, a step at a time, so that the runner can watch each."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from bench._api.engine import EngineContext
from bench._api.export import ExportStep, Inspector, Program
from bench._api.model import Artifact
from bench._worker.checking import imported


@dataclass(frozen=True)
class Progress:
    """A step that is about to begin, or a program that was finished. At the end, neither."""

    step: ExportStep | None = None
    program: Program | None = None


class Exporting:
    _work: Iterator[ExportStep | Program]

    def begin(
        self,
        exporter: str,
        install: str,
        context: EngineContext,
        form: str,
        artifact: Artifact,
        example: Any,
        folder: Path,
    ) -> None:
        made = imported(exporter, install)(context)
        self._work = made.export(resolve_name(form)(artifact), example, folder)

    def advance(self) -> Progress:
        done = next(self._work, None)
        return Progress(step=done) if isinstance(done, ExportStep) else Progress(program=done)


class Inspecting:
    _inspector: Inspector

    def begin(self, inspector: str, install: str, context: EngineContext) -> None:
        self._inspector = imported(inspector, install)(context)

    def load(self, file: Path) -> int | None:
        return self._inspector.load(file)

    def run(self, file: Path) -> None:
        self._inspector.run(file)
