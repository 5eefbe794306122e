"""Calls a `Model` on the runner's behalf."""

import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from bench._api.cache import Cache
from bench._api.errors import Unspeakable
from bench._api.model import Model, ModelContext, Sentence


class Preparer:
    _model: Model

    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._methods_used: set[str] = set()

    def open(self, model: str, options: dict[str, Any], cache: str) -> dict[str, Any]:
        self._model = resolve_name(model)(ModelContext(options, Cache(Path(cache)), self._say))
        return asdict(self._model.weights())

    def provide(self, form: str, options: dict[str, Any]) -> dict[str, Any]:
        return asdict(self._model.provide(form, options))

    def prepare(self, sentences: list[dict[str, Any]]) -> list[dict[str, Any] | str]:
        """Return each sentence's input, or the reason why it has none."""
        results: list[dict[str, Any] | str] = []
        for sentence in sentences:
            try:
                results.append(self._timed(Sentence(**sentence)))
            except Unspeakable as error:
                results.append(error.cause)
        return results

    def output_lengths(self, inputs: list[Any]) -> list[int | None]:
        return list(self._model.output_lengths(inputs))

    def _timed(self, sentence: Sentence) -> dict[str, Any]:
        start = time.perf_counter()
        prepared = self._model.prepare(sentence)
        ms = (time.perf_counter() - start) * 1000
        if not prepared.method or prepared.frozen in sentence.frozen.values():
            return {"prepared": vars(prepared), "ms": None}
        if prepared.method not in self._methods_used:  # That time included loading it.
            self._methods_used.add(prepared.method)
            return self._timed(sentence)
        return {"prepared": vars(prepared), "ms": ms}
