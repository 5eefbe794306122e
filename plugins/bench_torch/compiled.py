"""The `compile` backend, on a model's stages, its decoding step or its whole stock module."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from statistics import median_high
from typing import Any

import torch

from bench import Device, EngineContext, Evidence, InputError, OptionValue, Unavailable
from bench.forms import Stage, StagesForm, StepDecoderForm, TorchModuleForm
from bench_torch.compiler import Compiler
from bench_torch.decoder import DecoderEngine
from bench_torch.driver import RunStage, stretched
from bench_torch.eager import EagerEngine
from bench_torch.engine import TorchEngine
from bench_torch.rewriting import Rewrite
from bench_torch.row_products import generate_row_products
from bench_torch.staged import StagedEngine


class _Compiled(TorchEngine):
    _scope: str

    def __init__(self, context: EngineContext) -> None:
        super().__init__(context)
        self._compiler = Compiler(context.options)

    def check(self) -> Device:
        device = super().check()
        self._compiler.check(device.kind)
        return device

    def configure(self) -> None:
        super().configure()
        self._compiler.configure()

    @contextmanager
    def _serving(self) -> Iterator[None]:
        # Lets a mode with CUDA graphs reuse the memory of the last request's outputs.
        torch.compiler.cudagraph_mark_step_begin()
        with self._compiler.insisting(), super()._serving():
            yield

    def counts(self) -> Mapping[str, float]:
        return {**super().counts(), **self._compiler.counts()}

    def evidence(self) -> Evidence:
        evidence = super().evidence()
        details = evidence.details | self._compiler.details()
        fallback = evidence.fallback or self._compiler.fallback()
        return replace(evidence, details=details, fallback=fallback)

    def _settings(self) -> dict[str, OptionValue]:
        return super()._settings() | self._compiler.settings() | {"scope": self._scope}

    @property
    def _records_graphs(self) -> bool:
        return self._compiler.records_graphs and self._device.kind != "cpu"


class CompiledStages(_Compiled, StagedEngine):
    def __init__(self, context: EngineContext) -> None:
        super().__init__(context)
        # A GPU waits on launches, which only whole steps save. A CPU waits on convolutions.
        usual = "blocks" if self._device.kind == "cpu" else "stages"
        self._scope = context.options["scope"] or usual

    def load(self, form: StagesForm) -> None:
        super().load(form)
        if self._scope == "blocks":
            for block in self._module.modules():
                if isinstance(block, form.blocks):
                    block.forward = self._compiler.compile(block.forward, is_one_graph=True)
        else:
            for name in {step.module for step in form.flow.steps if not step.is_recurrent}:
                self._steps[name] = self._compiler.compile(self._steps[name], is_one_graph=True)
        if self._records_graphs:
            self._driver.run_stage = partial(_as_own_graph_tree, self._driver.run_stage)

    def warm_up(self) -> None:
        shapes, flow = self.context.options["shapes"], self._driver.flow
        if shapes == "bucketed":
            with self._compiler.insisting():
                for _ in range(2 if self._records_graphs else 1):
                    super().warm_up()
        elif shapes == "dynamic":
            # Even dynamic graphs come in a short and a long kind. The first request was short.
            tokens, frames = map(median_high, (flow.token_buckets, flow.frame_buckets))
            with self._compiler.insisting(), torch.no_grad(), self._precision():
                self._driver.speak_for(stretched(self._example, tokens), frames)

    def _native(self) -> Rewrite:
        raise Unavailable("Native kernels leave nothing to compile.", "Use `cpu[shapes=exact]`.")

    def _can_pack(self) -> bool:
        return self._scope == "blocks" and super()._can_pack()


def _as_own_graph_tree(
    run_stage: RunStage, stage: Stage, inputs: Sequence[torch.Tensor], length: torch.Tensor | None
) -> list[torch.Tensor]:
    """In one tree, each frame bucket would be recorded again after each token bucket."""
    torch.compiler.cudagraph_mark_step_begin()
    return [output.clone() for output in run_stage(stage, inputs, length)]


class CompiledModel(_Compiled, EagerEngine):
    """What a user gets from `torch.compile(model)`, graph breaks and all."""

    _scope = "model"
    _compiled: Callable[..., torch.Tensor]

    def check(self) -> Device:
        options = self.context.options
        if options["shapes"] == "bucketed" or options["buckets"] or options["kernels"]:
            raise InputError(
                "A stock module can be neither padded nor rewritten.",
                "Leave out `scope=model`, or else `shapes=bucketed`, `buckets` and `kernels`.",
            )
        return super().check()

    def load(self, form: TorchModuleForm) -> None:
        super().load(form)
        self._compiled = self._compiler.compile(self._module, is_one_graph=False)

    def _speak(self, request: Sequence[Any]) -> torch.Tensor:
        return self._compiled(*self._on_device(request))

    def _naming_stages(self) -> AbstractContextManager[object]:
        return nullcontext()  # Hooks would be compiled in.


class CompiledDecoder(_Compiled, DecoderEngine):
    """The prefill stays eager: its length is new with each sentence, and it runs once."""

    _scope = "step"
    _kernel_choices = (None, "plain")

    def check(self) -> Device:
        if self.context.options["shapes"] == "bucketed":
            raise InputError("A step decoder pads its own cache.", "Leave out `shapes=bucketed`.")
        return super().check()

    def load(self, form: StepDecoderForm) -> None:
        if self._records_graphs and not form.has_static_cache:
            raise Unavailable("CUDA graphs would overwrite a growing cache.", "Use a static one.")
        super().load(form)
        rewrite = generate_row_products if self._kernels == "generated" else None
        compiled = self._compiler.compile_step(form.step, rewrite)
        is_dynamic = self.context.options["shapes"] == "dynamic"
        varying = _varying_axes(form.rehearsals()) if is_dynamic else []

        def step(*inputs: torch.Tensor) -> torch.Tensor:
            for index, axis in varying:  # Unmarked, they would first be compiled as constants.
                torch._dynamo.maybe_mark_dynamic(inputs[index], axis)
            # The last step's logits have been used, so a CUDA graph may write over them.
            torch.compiler.cudagraph_mark_step_begin()
            logits: torch.Tensor = compiled(*inputs)
            return logits

        self._step = step

    def warm_up(self) -> None:
        for _ in range(2 if self._records_graphs else 1):
            self._rehearse()

    def _settings(self) -> dict[str, OptionValue]:
        return super()._settings() | {"kernels": self._kernels}

    @property
    def _kernels(self) -> str:
        usual = "generated" if self._device.kind == "cpu" else "plain"
        return str(self.context.options["kernels"] or usual)


def _varying_axes(calls: Iterable[Sequence[torch.Tensor]]) -> list[tuple[int, int]]:
    """Return each input's number and axis whose size differs between the calls."""
    return [
        (index, axis)
        for index, values in enumerate(zip(*calls, strict=True))
        for axis in range(values[0].dim())
        if len({value.shape[axis] for value in values}) > 1
    ]
