"""The host's part in running a model's stages: padding, durations and noise."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from bench import InputError, Unspeakable
from bench.forms import Flow, Stage, StagesForm

Values = Mapping[str, Tensor]
Modules = Mapping[str, Callable[..., Tensor]]
RunStage = Callable[[Stage, Sequence[Tensor], Tensor | None], Sequence[Tensor]]
"""Takes a stage, its inputs in the flow's order and the unpadded length. Returns its outputs."""

_BUCKET_SIZES = range(8, 16385)


def stepping_through(flow: Flow, modules: Modules) -> RunStage:
    interfaces = {s.name: (flow.inputs_of(s), flow.outputs_of(s)) for s in flow.stages}

    def run_stage(stage: Stage, inputs: Sequence[Tensor], length: Tensor | None) -> list[Tensor]:
        input_names, output_names = interfaces[stage.name]
        values = dict(zip(input_names, inputs, strict=True))
        for step in stage.steps:
            values[step.output] = modules[step.module](*(values[n] for n in step.inputs), length)
        return [values[name] for name in output_names]

    return run_stage


def as_request(form: StagesForm, model_input: Any) -> Values:
    return {name: torch.from_numpy(array) for name, array in form.inputs(model_input).items()}


def parse_buckets(text: str | None) -> tuple[int, ...]:
    sizes = text.split("/") if text else []
    if not all(re.fullmatch(r"\d{1,6}", size) and int(size) in _BUCKET_SIZES for size in sizes):
        raise InputError(
            f"Cannot read `buckets={text}`.",
            f"Give frame counts from {_BUCKET_SIZES[0]} to {_BUCKET_SIZES[-1]}, like 128/256/512.",
        )
    return tuple(sorted(set(map(int, sizes))))


def bucket_for(length: int, buckets: Sequence[int]) -> int:
    """Past the last bucket come its multiples."""
    return next((b for b in buckets if b >= length), -(-length // buckets[-1]) * buckets[-1])


@dataclass
class Driver:
    flow: Flow
    run_stage: RunStage
    device: str = "cpu"
    is_padded: bool = False
    limits: Mapping[str, int] = field(default_factory=dict)
    """The most "tokens" and "frames" that the stages take."""

    def speak(self, request: Values, noise: Tensor | None = None) -> Tensor:
        """Return the audio, on the device. Without `noise`, it is drawn."""
        values = self._run_tokens(request)
        # The one synchronisation: the host must know how long the speech is.
        durations = values["durations"].cpu()[0, : request["input_ids"].shape[1]]
        return self._run_frames(values, torch.repeat_interleave(durations), noise)

    def rehearse(self, request: Values, short_by: int = 0) -> None:
        """Run every bucket once, largest first, so that the rest reuse its memory."""
        for tokens in reversed(self.flow.token_buckets):
            values = self._run_tokens(stretched(request, tokens - short_by))
        for frames in reversed(self.flow.frame_buckets):
            self._run_frames(values, torch.arange(frames - short_by) % (tokens - short_by))

    def speak_for(self, request: Values, frames: int) -> Tensor:
        """Speak for so many frames, whatever the durations. It is for tracing, not for hearing."""
        sources = torch.arange(frames) % request["input_ids"].shape[1]
        return self._run_frames(self._run_tokens(request), sources)

    def _run_tokens(self, request: Values) -> Values:
        tokens = request["input_ids"].shape[1]
        size = self._size("tokens", tokens, self.flow.token_buckets)
        padded = {**request, "input_ids": _padded(request["input_ids"], size)}
        values = {name: tensor.to(self.device) for name, tensor in padded.items()}
        return self._run(self.flow.token_stages, values, tokens)

    def _run_frames(self, by_token: Values, sources: Tensor, noise: Tensor | None = None) -> Tensor:
        """`sources` names each frame's token."""
        flow, frames = self.flow, len(sources)
        size = self._size("frames", frames, flow.frame_buckets)
        sources = functional.pad(sources, (0, size - frames)).to(self.device)
        values = {name: by_token[name] for name in flow.constants}
        values |= {name: by_token[name].index_select(1, sources) for name in flow.expanded}
        rows, width = flow.noise_per_frame
        if noise is None:
            values["noise"] = torch.randn(1, size * rows, width, device=self.device)
        else:
            values["noise"] = _padded(noise, size * rows).to(self.device)
        audio = self._run(flow.frame_stages, values, frames)["audio"]
        return audio[0, : frames * flow.samples_per_frame]

    def _run(self, stages: Sequence[Stage], values: dict[str, Tensor], true_size: int) -> Values:
        length = torch.tensor([true_size], device=self.device) if self.is_padded else None
        for stage in stages:
            inputs = [values[name] for name in self.flow.inputs_of(stage)]
            outputs = self.run_stage(stage, inputs, length)
            values.update(zip(self.flow.outputs_of(stage), outputs, strict=True))
        return values

    def _size(self, axis: str, length: int, buckets: Sequence[int]) -> int:
        if length > self.limits.get(axis, length):
            raise Unspeakable(
                f"A sentence of {length} {axis} is past the limit of {self.limits[axis]}.",
                f"Raise `max_{axis}`.",
            )
        return bucket_for(length, buckets) if self.is_padded else length


def stretched(request: Values, tokens: int) -> Values:
    """Return the request with its tokens repeated or cut to that many."""
    ids = request["input_ids"]
    return {**request, "input_ids": ids[:, torch.arange(tokens) % ids.shape[1]]}


def _padded(value: Tensor, size: int) -> Tensor:
    return functional.pad(value, (0, 0) * (value.dim() - 2) + (0, size - value.shape[1]))
