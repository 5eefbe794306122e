"""Calls an `Exporter` or an `Inspector`, a step at a time, so that the runner can watch each."""

from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from bench._api.engine import EngineContext
from bench._api.export import ExportStep, Inspector, Program
from bench._api.model import Artifact
from bench._worker.checking import imported


class Exporting:
    _work: Iterator[ExportStep | Program]

    def begin(
        self,
        exporter: str,
        install: str,
        context: dict[str, Any],
        form: str,
        artifact: dict[str, Any],
        example: Any,
        folder: str,
    ) -> None:
        made = imported(exporter, install)(EngineContext(**context))
        self._work = made.export(resolve_name(form)(Artifact(**artifact)), example, Path(folder))

    def advance(self) -> dict[str, Any]:
        """Work up to the next announcement or finished program. At the end, return neither."""
        match next(self._work, None):
            case ExportStep() as step:
                return {"next": vars(step)}
            case Program() as program:
                return {"program": vars(program)}
        return {}


class Inspecting:
    _inspector: Inspector

    def begin(self, inspector: str, install: str, context: dict[str, Any]) -> None:
        self._inspector = imported(inspector, install)(EngineContext(**context))

    def load(self, file: str) -> int | None:
        return self._inspector.load(Path(file))

    def run(self, file: str) -> None:
        self._inspector.run(Path(file))
