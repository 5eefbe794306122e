"""Writes the stages as one graph, which takes the request's inputs and draws its own noise."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import onnx
import torch

from bench import Exporter, ExportStep, Program
from bench.forms import StagesForm
from bench_onnx.export import FILE
from bench_torch.stages import DynamicModel, as_request, replace_layers

_OPSET = 17


class OnnxExporter(Exporter):
    def export(
        self, form: StagesForm, example: Any, folder: Path
    ) -> Iterator[ExportStep | Program]:
        yield ExportStep("", "", "load")
        model, request, path = DynamicModel(form), as_request(form, example), folder / FILE
        if hasattr(form, "portable"):
            replace_layers(model, form.portable())
        names = ["input_ids", *form.flow.constants]
        yield ExportStep("model", "model", "trace")
        with torch.no_grad():
            torch.onnx.export(
                model,
                tuple(request[name] for name in names),
                path,
                input_names=names,
                output_names=["waveform"],
                dynamic_axes={"input_ids": {1: "tokens"}, "waveform": {1: "samples"}},
                opset_version=_OPSET,
                dynamo=False,  # The newer exporter cannot keep an LSTM's length open.
            )
        yield ExportStep("model", "model", "check")
        onnx.checker.check_model(path)
        yield Program("model", FILE, use=str(form.manifest().get("onnx_use", "")))
