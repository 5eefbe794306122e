"""Runs the graph that `bench export` makes of a model's stages."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench import Device, Evidence, InputError, Output
from bench.forms import StagesForm
from bench_onnx.engine import OnnxEngine
from bench_onnx.export import FILE


class _ExportedGraph:
    def __init__(self, form: StagesForm, folder: str) -> None:
        self._form = form
        self.path = str(Path(folder) / FILE)

    def feeds(self, model_input: Any) -> Mapping[str, Any]:
        return self._form.inputs(model_input)

    def output(self, results: Sequence[Any]) -> Output:
        return Output(results[0].reshape(-1), self._form.flow.sample_rate)


class ExportedOnnxEngine(OnnxEngine):
    def check(self) -> Device:
        if self.context.options["file"] or self.context.options["precision"] != "fp32":
            raise InputError(
                "`export` makes its own fp32 file.", "Leave out `file` and `precision`."
            )
        return super().check()

    def load(self, form: Any) -> None:
        assert self.context.exported is not None
        super().load(_ExportedGraph(form, self.context.exported))

    def evidence(self) -> Evidence:
        evidence = super().evidence()
        return replace(evidence, settings=evidence.settings | {"file": "exported"})
