"""Calls a `Model` on the runner's behalf."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from bench._api.cache import Cache
from bench._api.errors import Unspeakable
from bench._api.model import Artifact, Model, ModelContext, Prepared, Sentence, Weights
from bench._api.options import Options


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
