"""What workers do before anything is timed: check backends, prepare the model and export it."""

import os
import platform
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from bench._api.cache import Cache
from bench._api.engine import Device, Engine, EngineContext
from bench._api.errors import Unavailable, Unspeakable
from bench._api.export import ExportStep, Inspector, Program
from bench._api.model import Artifact, Model, ModelContext, Prepared, Sentence, Weights
from bench._api.options import Options


class Checker:
    """Finds out whether a backend can run, and leaves its code in the page cache."""

    def check(self, engine: str, context: EngineContext, install: str) -> Device:
        made: Engine = imported(engine, install)(context)
        return made.check()

    def versions(self, packages: list[str], lent: dict[str, str]) -> dict[str, str]:
        """`lent` has the versions of the plugins that this environment borrows if it lacks them."""
        from importlib import metadata  # Too slow an import for every worker.

        found = {"python": platform.python_version()}
        for package in packages:
            try:
                found[package] = metadata.version(package)
            except metadata.PackageNotFoundError:
                found |= {package: lent[package]} if package in lent else {}
        return found

    def run(self, words: list[str], folder: Path) -> None:
        import subprocess  # Too slow an import for every worker.

        if status := subprocess.run(
            words, cwd=folder, env=os.environ | {"PWD": str(folder)}
        ).returncode:
            raise Unavailable(f"The command ended with status {status}.")

    def prime(self, targets: list[str]) -> None:
        for target in targets:
            resolve_name(target)


def imported(target: str, install: str) -> Any:
    try:
        return resolve_name(target)
    except ImportError as error:
        raise Unavailable(f"{error}.", install) from error


@dataclass(frozen=True)
class Converted:
    prepared: Prepared
    ms: float | None
    """How long the text took to convert. None if it was frozen, or needs no conversion."""


class Preparer:
    _model: Model

    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._methods_used: set[str] = set()

    def open(self, model: str, options: Options, cache: Path, language: str | None) -> Weights:
        made: Model = resolve_name(model)(ModelContext(options, Cache(cache), self._say, language))
        self._model = made
        return made.weights()

    def provide(self, form: str, options: Options) -> Artifact:
        return self._model.provide(form, options)

    def prepare(self, sentences: list[Sentence]) -> list[Converted | str]:
        """Return each sentence's input, or the reason why it has none."""
        results: list[Converted | str] = []
        for sentence in sentences:
            try:
                results.append(self._timed(sentence))
            except Unspeakable as error:
                results.append(error.cause)
        return results

    def output_lengths(self, inputs: list[Any]) -> list[int | None]:
        return list(self._model.output_lengths(inputs))

    def _timed(self, sentence: Sentence) -> Converted:
        start = time.perf_counter()
        prepared = self._model.prepare(sentence)
        ms = (time.perf_counter() - start) * 1000
        if not prepared.method or prepared.frozen in sentence.frozen.values():
            return Converted(prepared, None)
        if prepared.method not in self._methods_used:  # That time included loading it.
            self._methods_used.add(prepared.method)
            return self._timed(sentence)
        return Converted(prepared, ms)


@dataclass(frozen=True)
class Progress:
    """A step that is about to begin, or a program that was finished. At the end, neither."""

    step: ExportStep | None = None
    program: Program | None = None


class Exporting:
    """Calls an `Exporter` a step at a time, so that the runner can watch each."""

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
