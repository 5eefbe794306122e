"""Calls a `Model` on the runner's behalf."""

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
                results.append(vars(self._model.prepare(Sentence(**sentence))))
            except Unspeakable as error:
                results.append(error.cause)
        return results

    def output_lengths(self, inputs: list[Any]) -> list[int | None]:
        return list(self._model.output_lengths(inputs))
