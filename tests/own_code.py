"""Drives `function` and `program` through the worker's own clock, in the test's process."""

import os
import sys
import textwrap
from contextlib import contextmanager
from unittest import mock

import numpy as np

from bench import Output
from bench._plan.choices import parse_choices
from bench._plan.variants import resolve
from bench._registry import Registry
from bench._worker import checking
from bench._worker.measuring import Measurer

REGISTRY = Registry.discover()


class Loaded:
    def __init__(self, item):
        variant = resolve(parse_choices(item)[0], item, REGISTRY, threads=3)
        checking.check(variant.spec.engine, variant.options, variant.threads, "")
        self.measurer = Measurer()
        self.measurer.import_code(variant.spec.engine, "bench.forms:TextForm")
        self.measurer.load({"options": variant.options, "threads": variant.threads}, {})
        self.engine = self.measurer._engine

    def __call__(self, text="Hello."):
        """Return the output, or None if the request failed. `result` keeps the rest."""
        reply = self.measurer.synthesize([text])
        self.result = reply.fields["result"]
        if "miss" not in self.result:
            return Output(np.frombuffer(reply.payload, "<f4"), self.result["rate"])
        return None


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
