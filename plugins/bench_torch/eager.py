"""Runs a stock torch module as its users do."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

import torch

from bench import AllocatorPeaks, Device, Engine, EngineContext, Evidence, Output
from bench.forms import TorchModuleForm
from bench_torch.devices import device_for

_AUTOCAST = {"fp16": torch.float16, "bf16": torch.bfloat16}


class EagerEngine(Engine):
    def __init__(self, context: EngineContext) -> None:
        super().__init__(context)
        self._device = device_for(context.options)
        self._device_type = self._device.name.partition(":")[0]

    def check(self) -> Device:
        return self._device.check()

    def configure(self) -> None:
        torch.set_num_threads(self.context.threads)
        self._device.configure()

    def load(self, form: TorchModuleForm) -> None:
        self._device.adapt(form.module)
        self._form = form
        self._module = form.module.to(self._device.name)

    def stage(self, model_input: Any) -> Sequence[Any]:
        return self._form.arguments(model_input)

    def synthesize(self, request: Sequence[Any]) -> Output:
        with torch.no_grad(), self._precision():
            audio = self._module(*request)
        return Output(audio.float().cpu().numpy().reshape(-1), self._form.sample_rate)

    def evidence(self) -> Evidence:
        options, device = self.context.options, self._device
        places = sorted({parameter.device.type for parameter in self._module.parameters()})
        with self._precision():
            is_cast = torch.is_autocast_enabled(self._device_type)
        fallback = None
        if places and places != [self._device_type]:
            fallback = f"The weights are on {' and '.join(places)}, not {self._device_type}."
        elif device.library_is_on() != options["library"]:
            fallback = (
                f"Something switched {device.library} {'off' if options['library'] else 'on'}."
            )
        elif options["dtype"] != "fp32" and not is_cast:
            fallback = f"torch declined to autocast to {options['dtype']} on this device."
        return Evidence(
            settings={"device": options["device"], "dtype": options["dtype"], **device.settings()},
            versions=device.versions(),
            details={"weights_on": ", ".join(places), "threads": torch.get_num_threads()},
            fallback=fallback,
        )

    def audit(self, request: Sequence[Any]) -> Evidence:
        """A flag says what was asked for. The profiler says which kernels answered."""
        evidence, library = self.evidence(), self._device.library
        if evidence.fallback or library is None:
            return evidence
        calls = self._operator_calls(request)
        # Not any name with the prefix: `cudnn_is_acceptable` runs even with cuDNN off.
        is_kernel = re.compile(rf"_?{library}_\w*(convolution|batch_norm|rnn)").match
        kernels = {name: count for name, count in sorted(calls.items()) if is_kernel(name)}
        is_wanted, fallback = self.context.options["library"], None
        if kernels and not is_wanted:
            fallback = f"{library} is off, yet {min(kernels)} ran."
        # `cpu` promises stock torch, which may rightly pass oneDNN over.
        elif is_wanted and not kernels and calls["convolution"] and self._device_type != "cpu":
            fallback = f"{library} is on, yet none of its kernels ran."
        listed = ", ".join(f"{name} x{count}" for name, count in kernels.items()) or "none"
        details = evidence.details | {f"{library}_calls": listed}
        return replace(evidence, details=details, fallback=fallback)

    def seed(self, seed: int) -> None:
        torch.manual_seed(seed)

    def synchronize(self) -> None:
        self._device.synchronize()

    def exercise(self) -> None:
        # One fixed size, and not a convolution or a norm, whose plans are cached by shape.
        block = torch.ones(1024, 1024, device=self._device.name)
        for _ in range(8):
            torch.mm(block, block)

    def allocator_peaks(self) -> AllocatorPeaks | None:
        return self._device.allocator_peaks()

    def _precision(self) -> AbstractContextManager[object]:
        dtype = _AUTOCAST.get(self.context.options["dtype"])
        return torch.autocast(self._device_type, dtype) if dtype else nullcontext()

    def _operator_calls(self, request: Sequence[Any]) -> Counter[str]:
        # Operator names are recorded on the host, so this needs no GPU tracing library.
        with torch.autograd.profiler.profile(use_kineto=False) as profile:
            self.synthesize(request)
        return Counter(event.name.removeprefix("aten::") for event in profile.function_events)
