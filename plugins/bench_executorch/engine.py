"""Speaks through exported programs, at the sentence's true length.

An app does the same from `manifest.json`. In format 1 that has `versions`, `limits`, the `model`'s
vocabulary, the `flow`, and for each of the `programs` its `file`, and by method the types and
shapes of the inputs (`methods`) and the `outputs`.

1. Make `input_ids`: the boundary token, each phoneme's id, and the boundary token again. Add the
   `constants`: for Kokoro a `speed`, and a `style`, which is a voice file's row for the phoneme
   count less one. `default_constants` has the built-in voice.
2. For each step of `token_stages`, call its program's `forward` on the values named by `inputs`,
   and keep the result under the name `output`.
3. Repeat each position of the `expanded` values as often as `durations` says. Draw `noise`,
   standard normal, with `noise_per_frame` giving its rows for a frame and their width.
4. Run `frame_stages` likewise. The result is `audio`, at `sample_rate`.

A step that `is_recurrent` is a bidirectional LSTM with two methods. `project` gives each position
two rows of gates. Starting from zeros, call `cell(gates, output, memory)` once for each position:
the first row walks from the start, and the second from the end. A position's result is its two
outputs side by side.
"""

import json
from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from bench import Device, Engine, Evidence, InputError, OptionValue, Output, Span, Unavailable
from bench.forms import StagesForm
from bench_executorch import runtime
from bench_executorch.contents import read_contents
from bench_executorch.runtime import LoadedProgram
from bench_torch.stages import Driver, Values, as_request, naming_steps, spans_of, stepping_through

_MUST_BE_DELEGATED = {f"aten::{name}" for name in ("convolution", "linear", "addmm", "mm")}


class ExecuTorchEngine(Engine):
    def check(self) -> Device:
        if self.context.options["strategy"] == "monolithic":
            raise InputError(
                "A monolithic export of a sentence's length takes hours, and is never run.",
                "Give small limits to `bench export`.",
            )
        if not runtime.has_xnnpack():
            raise Unavailable("This ExecuTorch was built without XNNPACK.", "Install PyPI's.")
        return Device()

    def configure(self) -> None:
        runtime.set_threads(self.context.threads)

    def load(self, form: StagesForm) -> None:
        assert self.context.exported is not None
        folder, flow = Path(self.context.exported), form.flow
        self._form = form
        self._manifest = json.loads((folder / "manifest.json").read_bytes())
        self._files = {name: folder / p["file"] for name, p in self._manifest["programs"].items()}
        recurrent = {step.module for step in flow.steps if step.is_recurrent}
        self._steps: dict[str, Callable[..., Tensor]] = {
            name: partial(recur if name in recurrent else _forward, self._open(file))
            for name, file in self._files.items()
        }
        limits = self._manifest["limits"]
        self._driver = Driver(flow, stepping_through(flow, self._steps), limits=limits)

    def stage(self, model_input: Any) -> Values:
        return as_request(self._form, model_input)

    def synthesize(self, request: Values) -> Output:
        return Output(self._driver.speak(request).numpy(), self._form.flow.sample_rate)

    def evidence(self) -> Evidence:
        contents = {name: read_contents(file) for name, file in self._files.items()}
        delegates = sum(found.delegates.count(runtime.XNNPACK) for found in contents.values())
        portable = set().union(*(found.operators for found in contents.values()))
        fallback = None if delegates else "XNNPACK took none of the programs' operators."
        for name, found in contents.items():
            if left := found.operators & _MUST_BE_DELEGATED:
                fallback = f"Delegation failed: `{name}` runs {min(left)} on a portable kernel."
        settings: dict[str, OptionValue] = {
            "delegate": "xnnpack",
            "exporter": self._manifest["versions"]["executorch"],
            **{f"max_{axis}": limit for axis, limit in self._manifest["limits"].items()},
        }
        details: dict[str, OptionValue] = {
            "threads": runtime.threads(),
            "programs": len(contents),
            "delegated_subgraphs": delegates,
            "portable_operators": " ".join(sorted(n.rpartition(":")[2] for n in portable)),
        }
        return Evidence(settings, details=details, fallback=fallback)

    def profile(self, requests: Sequence[Values]) -> list[Span]:
        with naming_steps(self._driver, self._steps):
            spans = spans_of(self.synthesize, requests, has_gpu=False)
        # torch sees only the host's own operators, which would pass for the model's.
        return [span for span in spans if span.kind != "operator"]

    def seed(self, seed: int) -> None:
        torch.manual_seed(seed)

    def _open(self, file: Path) -> LoadedProgram:
        try:
            return LoadedProgram(file)
        except RuntimeError as error:
            exporter = self._manifest["versions"]["executorch"]
            raise InputError(
                f"ExecuTorch {version('executorch')} cannot load {file.name}, which {exporter} "
                f"exported ({error}).",
                "Export with a release no newer than the runtime.",
            ) from error


def _forward(program: LoadedProgram, *inputs_then_length: Any) -> Tensor:
    return program.call("forward", *inputs_then_length[:-1])[0]


def recur(program: LoadedProgram, x: Tensor, length: None = None) -> Tensor:
    """Loop an LSTM's cell over the sequence, one direction from each end."""
    gates = _second_reversed(program.call("project", x)[0].view(x.shape[1], 2, -1))
    output = memory = torch.zeros(program.methods["cell"].metadata.input_tensor_meta(1).sizes())
    outputs = []
    for position in gates:
        output, memory = program.call("cell", position, output, memory)
        outputs.append(output)
    return _second_reversed(torch.stack(outputs)).view(1, x.shape[1], -1)


def _second_reversed(by_direction: Tensor) -> Tensor:
    return torch.stack([by_direction[:, 0], by_direction[:, 1].flip(0)], dim=1)
