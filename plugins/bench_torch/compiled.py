"""The `compile` backend, on a model's stages or on the whole of its stock module."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from statistics import median_high
from typing import Any

import torch

from bench import Device, EngineContext, Evidence, InputError, OptionValue, Output
from bench.forms import StagesForm, TorchModuleForm
from bench_torch.compiler import Compiler
from bench_torch.driver import stretched
from bench_torch.eager import EagerEngine
from bench_torch.engine import TorchEngine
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

    def synthesize(self, request: Any) -> Output:
        with self._running_compiled():
            return super().synthesize(request)

    def counts(self) -> Mapping[str, float]:
        return self._compiler.counts()

    def evidence(self) -> Evidence:
        evidence = super().evidence()
        return replace(evidence, details=evidence.details | self._compiler.details())

    def _settings(self) -> dict[str, OptionValue]:
        return super()._settings() | self._compiler.settings() | {"scope": self._scope}

    @contextmanager
    def _running_compiled(self) -> Iterator[None]:
        # Lets a mode with CUDA graphs reuse the memory of the last request's outputs.
        torch.compiler.cudagraph_mark_step_begin()
        with self._compiler.insisting():
            yield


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

    def warm_up(self) -> None:
        shapes, flow = self.context.options["shapes"], self._driver.flow
        if shapes == "bucketed":
            with self._running_compiled():
                super().warm_up()
        elif shapes == "dynamic":
            # Even dynamic graphs come in a short and a long kind. The first request was short.
            tokens, frames = map(median_high, (flow.token_buckets, flow.frame_buckets))
            with self._running_compiled(), torch.no_grad(), self._precision():
                self._driver.speak_for(stretched(self._example, tokens), frames)

    def _can_pack(self) -> bool:
        return self._scope == "blocks" and super()._can_pack()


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
        return self._compiled(*request)

    def _naming_stages(self) -> AbstractContextManager[object]:
        return nullcontext()  # Hooks would be compiled in.
