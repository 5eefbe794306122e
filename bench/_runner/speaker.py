"""One variant in the caller's own process, with no clock and no probes."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from numpy.typing import NDArray

from bench._api.cache import Cache
from bench._api.engine import Engine, EngineContext
from bench._api.errors import Fallback, InputError
from bench._api.model import Artifact, Model, ModelContext, Sentence
from bench._plan.setup import Setup
from bench._runner.observer import Observer
from bench._runner.prepare.context import PreparationContext
from bench._runner.prepare.export import Exports
from bench._runner.process.workspace import Workspace
from bench._worker.measuring import Answer, answer_to
from bench._worker.preparing import imported
from bench.forms import TEXT


class Speaker:
    """Call it with text, for the samples and their rate. It takes one call at a time."""

    def __init__(self, setup: Setup, observer: Observer) -> None:
        variant, *others = setup.variants
        if others:
            raise InputError("A speaker has one backend.", "Name one.")
        setup = setup.of(variant)
        if variant.python != sys.executable:
            raise InputError(
                f"`{variant.label}` runs in another Python.",
                f"Install bench in {variant.python}, and start your program with that.",
            )
        for name, value in variant.environment.items():
            _set_variable(name, value)
        make_engine = imported(variant.spec.engine, variant.spec.install)
        device = make_engine(EngineContext(variant.options, variant.threads)).check()
        if device.address or device.is_external:
            raise InputError(f"`{variant.label}` is a server.", "Send it requests of your own.")

        context = ModelContext(setup.model_options, Cache.default(), observer.say, setup.language)
        self._model: Model = resolve_name(setup.model.model)(context)
        self._takes_text = variant.spec.form == TEXT
        weights, artifact, folder = self._model.weights(), Artifact(), None
        if not self._takes_text:
            artifact = self._model.provide(variant.spec.form, variant.options)
        if variant.spec.export:
            example = self._model.prepare(setup.reserved.sentences[0]).input
            with Workspace() as workspace:
                exports = Exports(setup, weights, PreparationContext(workspace, observer))
                folder = str(exports.obtain(artifact, variant, example).folder)

        self._engine: Engine = make_engine(EngineContext(variant.options, variant.threads, folder))
        self._folder = variant.spec.code_folder and variant.options[variant.spec.code_folder]
        with _visiting(self._folder):
            self._engine.configure()
            self._engine.load(resolve_name(setup.model.forms[variant.spec.form])(artifact))
        self(setup.reserved.sentences[0].text)
        self._engine.warm_up()
        if fallback := self._engine.evidence().fallback:
            raise Fallback(fallback)

    def __call__(self, text: str) -> tuple[NDArray[Any], int]:
        parts = [text] if self._takes_text else self._model.prepare(Sentence(text)).parts
        with _visiting(self._folder):
            output = Answer(
                answer_to(self._engine, list(map(self._engine.stage, parts))), start=0
            ).output()
        return output.values, round(output.rate)


@contextmanager
def _visiting(folder: str | None) -> Iterator[None]:
    """The user's code runs in its own folder, as it was measured. The caller gets its own back."""
    if not folder:
        yield
        return
    here, arguments, shown = Path.cwd(), sys.argv[:], os.environ.get("PWD")
    spared_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    os.chdir(folder)
    try:
        yield
    finally:
        os.chdir(here)
        sys.argv[:], sys.dont_write_bytecode = arguments, spared_bytecode
        _set_variable("PWD", shown)


def _set_variable(name: str, value: str | None) -> None:
    os.environ.pop(name, None)
    os.environ.update({} if value is None else {name: value})
