"""Runs a plan, loads a record, or makes a speaker of one variant; see docs/formats.md.

Each function raises `bench.BenchError`.
"""

import json
import logging
import os
from pathlib import Path
from typing import Any

from bench._plan.request import Values, read_keywords, settings_from
from bench._plan.setup import set_up
from bench._record.record import Record, read_record
from bench._registry import Registry
from bench._report.documents.run import report_json
from bench._report.formats import json_format
from bench._report.summary import summarize
from bench._runner.observer import Observer
from bench._runner.run import start
from bench._runner.speaker import Speaker

__all__ = ["Speaker", "load", "run", "speaker"]


def run(record: str | os.PathLike[str], *, resume: bool = False, **flags: object) -> dict[str, Any]:
    """Measure into a new file, or with `resume` complete it, and return the JSON report.

    `flags` are those of `bench run`, as in `backends="cpu,onnx", memory_limit="4G", quick=True`.
    A backend that fails raises nothing: its row has a `status` and a `reason`.
    """
    values = read_keywords(flags)
    made = start(values, Path(record), resume, _Logged())
    return _figures(made, values)


def load(record: str | os.PathLike[str]) -> dict[str, Any]:
    """Return the figures of a recorded run. `complete` and `edited` say whether to trust them."""
    return _figures(read_record(Path(record)), {})


def speaker(backend: str, **flags: object) -> Speaker:
    """Load a variant in this process, and return a function from text to `(samples, rate)`.

    `backend` is an item of `--backends`, or a name from bench.toml. `flags` are those of
    `bench run` that choose a model, as in `model="piper", voice=..., threads=4`. The variant's
    threads, environment variables and allocator settings then hold for the whole process.
    """
    values = read_keywords({**flags, "backends": backend, "fidelity": "none", "processes": 1})
    registry = Registry.discover(values.get("plugins"))
    return Speaker(set_up(settings_from(values, registry), registry), _Logged())


def _figures(record: Record, values: Values) -> dict[str, Any]:
    limits = (values.get("fail_slower"), values.get("fail_memory"))
    figures = report_json(summarize(record, limits=limits, ceilings=values.get("fail_above")))
    return dict(json.loads(json_format.render(figures)))


class _Logged(Observer):
    def say(self, text: str) -> None:
        logging.getLogger("bench").info(text)

    stage = say
