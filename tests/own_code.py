"""Drives `function` and `program` through the worker's own clock, in the test's process."""

import os
import sys
import textwrap
from contextlib import contextmanager
from unittest import mock

import numpy as np

from bench import Artifact, EngineContext, Output, RequestFailed
from bench._plan.choices import parse_choices
from bench._plan.variants import resolve
from bench._registry import Registry
from bench._worker.errors import Reporter
from bench._worker.measuring import Measurer
from bench._worker.preparing import Checker

REGISTRY = Registry.discover()


class Loaded:
    def __init__(self, item):
        variant = resolve(parse_choices(item)[0], item, REGISTRY, threads=3)
        context = EngineContext(variant.options, variant.threads)
        Checker().check(variant.spec.engine, context, "")
        self.measurer = Measurer(Reporter())
        self.measurer.import_code(variant.spec.engine, "bench.forms:TextForm")
        self.measurer.load(context, Artifact())
        self.engine = self.measurer.engine

    def __call__(self, text="Hello."):
        """Return the output, or None if the request failed. `result` keeps the rest."""
        try:
            spoken = self.measurer.synthesize([text])
        except RequestFailed as error:
            self.result = {"miss": error.kind, "reason": str(error)}
            return None
        self.result = vars(spoken.timing) | {"chunks_ms": [ms for ms, _ in spoken.chunks]}
        return Output(np.frombuffer(spoken.payload, "<f4"), spoken.rate)


@contextmanager
def as_a_worker(folder):
    """Undo what loading does to the process."""
    before = os.getcwd()  # noqa: PTH109
    with (
        mock.patch.dict(os.environ),
        mock.patch.object(sys, "path", list(sys.path)),
        mock.patch.object(sys, "argv", list(sys.argv)),
    ):
        os.chdir(folder)
        try:
            yield
        finally:
            os.chdir(before)
            for name, module in list(sys.modules.items()):
                if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(folder)):
                    del sys.modules[name]


def write(folder, name, source):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(source))
    return path
