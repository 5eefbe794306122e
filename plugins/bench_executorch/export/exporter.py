"""Writes a program for each step, and a manifest that says how to drive them."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

from bench import Exporter, ExportStep, InputError, Program
from bench.forms import Flow, StagesForm, Step
from bench_executorch.export.lowering import lower
from bench_executorch.export.methods import Method, Methods
from bench_torch.stages import PaddedModel, Values, as_request, stretched

_MANIFEST_FORMAT = 1
Work = Iterator[ExportStep | Program]


class ExecuTorchExporter(Exporter):
    def export(self, form: StagesForm, example: Any, folder: Path) -> Work:
        limits, request = self._limits(form.flow), as_request(form, example)
        yield ExportStep("", "", "load")
        if self.context.options["strategy"] == "monolithic":
            yield from _export_whole(form, request, limits, folder)
            return
        flow, programs = form.flow, {}
        methods, steps = Methods(flow, form.modules(), request, limits), _distinct_steps(flow)
        for done, (stage, axis, step) in enumerate(steps):
            path, found = folder / f"{step.module}.pte", methods.of(step, axis)
            announce = partial(ExportStep, stage, step.module, share_done=done / len(steps))
            yield from lower(found, stage, path, announce)
            programs[step.module] = _entry(path, found)
        manifest = {
            "format": _MANIFEST_FORMAT,
            "versions": {name: version(name) for name in ("executorch", "torch")},
            "limits": limits,
            "model": form.manifest(),
            "flow": asdict(flow),
            "programs": programs,
        }
        (folder / "manifest.json").write_text(json.dumps(manifest, indent=1))

    def _limits(self, flow: Flow) -> dict[str, int]:
        options, most = self.context.options, flow.token_buckets[-1]
        if (options["max_tokens"] or most) > most:
            raise InputError(f"The model takes at most {most} tokens.", "Lower `max_tokens`.")
        return {"tokens": options["max_tokens"] or most, "frames": options["max_frames"]}


def _distinct_steps(flow: Flow) -> list[tuple[str, str, Step]]:
    """A module that runs several times is exported once."""
    found = {
        step.module: (stage.name, "tokens" if stage in flow.token_stages else "frames", step)
        for stage in flow.stages
        for step in stage.steps
    }
    return list(found.values())


def _entry(path: Path, methods: Mapping[str, Method]) -> dict[str, Any]:
    signatures = {name: method.signature() for name, method in methods.items()}
    return {
        "file": path.name,
        "methods": {name: found["inputs"] for name, found in signatures.items()},
        "outputs": {name: found["outputs"] for name, found in signatures.items()},
    }


def _export_whole(
    form: StagesForm, request: Values, limits: Mapping[str, int], folder: Path
) -> Work:
    model, padded = PaddedModel(form, limits["frames"]), stretched(request, limits["tokens"])
    rows, width = form.flow.noise_per_frame
    example = (
        padded["input_ids"],
        torch.tensor([limits["tokens"]]),
        torch.zeros(1, rows * limits["frames"], width),
        *(padded[name] for name in form.flow.constants),
    )
    announce = partial(ExportStep, "model", "model")
    yield from lower({"forward": Method(model, example)}, "model", folder / "model.pte", announce)
