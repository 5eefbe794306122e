"""What every torch backend shares: its device, its precision and the evidence for both."""

import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from typing import Any

import torch

from bench import (
    AllocatorPeaks,
    Device,
    Engine,
    EngineContext,
    Evidence,
    InputError,
    OptionValue,
    Output,
    Span,
    Unavailable,
    Unspeakable,
)
from bench_torch import heap, profiling, self_check
from bench_torch.devices import device_for

HALF_TYPES = {"fp16": torch.float16, "bf16": torch.bfloat16}


class TorchEngine(Engine):
    _module: torch.nn.Module
    """Holds the weights."""
    _is_tuned = False
    """Whether options that are unset take the fastest value, and not the stock one."""
    _retains_heap = False
    _notes: tuple[str, ...] = ()

    def __init__(self, context: EngineContext) -> None:
        super().__init__(context)
        self._device = device_for(context.options)
        self._device_type = self._device.name.partition(":")[0]

    def _settings(self) -> dict[str, OptionValue]:
        return {}

    def _naming_stages(self) -> AbstractContextManager[object]:
        return nullcontext()

    def check(self) -> Device:
        on_cpu = self._device.kind == "cpu"
        for name in ("tf32", "benchmark", "gpu") if on_cpu else ("heap",):
            if self.context.options.get(name):
                raise InputError(f"`{name}` does nothing on this device.", "Leave it out.")
        if self.context.options.get("heap") == "retain" and not heap.can_retain():
            raise Unavailable("`heap=retain` needs glibc.", "Leave it out.")
        try:
            torch.zeros(1).numpy()
        except RuntimeError as error:
            raise Unavailable(
                f"torch {torch.__version__} cannot use this NumPy ({error}).",
                "A torch that was built for NumPy 1 needs `pip install 'numpy<2'`.",
            ) from error
        device = self._device.check()
        if not on_cpu:
            self_check.check_arithmetic(self._device.name)
        return device

    def configure(self) -> None:
        torch.set_num_threads(self.context.threads)
        self._device.configure()
        usual = "retain" if self._is_tuned and heap.can_retain() else "system"
        if self._device.kind == "cpu" and (self.context.options.get("heap") or usual) == "retain":
            self._retains_heap = heap.retain()

    def evidence(self) -> Evidence:
        options, device = self.context.options, self._device
        places = sorted({parameter.device.type for parameter in self._module.parameters()})
        fallback = None
        if places and places != [self._device_type]:
            fallback = f"The weights are on {' and '.join(places)}, not {self._device_type}."
        elif device.library_is_on() != options["library"]:
            fallback = (
                f"Something switched {device.library} {'off' if options['library'] else 'on'}."
            )
        elif options["dtype"] != "fp32" and not self._is_cast():
            fallback = f"torch declined to cast to {options['dtype']} on this device."
        settings = {"device": device.kind, "dtype": options["dtype"], **device.settings()}
        settings |= {"heap": "retain"} if self._retains_heap else {}
        return Evidence(
            settings=settings | self._settings(),
            versions=device.versions(),
            details={"weights_on": ", ".join(places), "threads": torch.get_num_threads()},
            fallback=fallback,
            notes=(*self._notes, *device.notes()),
        )

    def audit(self, request: Any) -> Evidence:
        """A flag says what was asked for. The profiler says which kernels answered."""
        evidence, library = self.evidence(), self._device.library
        if evidence.fallback or library is None:
            return evidence
        try:
            calls = self._operator_calls(request)
        except RuntimeError as error:  # The profiler is no part of what was timed.
            note = f"The profiler failed on `{{label}}`, so its kernels were not checked: {error}"
            return replace(evidence, notes=(*evidence.notes, note.partition("\n")[0]))
        # Not any name with the prefix: `cudnn_is_acceptable` runs even with cuDNN off.
        work = "(convolution|batch_norm|rnn|attention)"
        is_kernel = re.compile(rf"(_|_scaled_dot_product_)?{library}(_|::)\w*{work}").match
        kernels = {name: count for name, count in sorted(calls.items()) if is_kernel(name)}
        norms = [name for name in kernels if "batch_norm" in name]
        is_passed_over = calls["convolution"] and not any("convolution" in k for k in kernels)
        is_wanted, fallback = self.context.options["library"], None
        if kernels and not is_wanted:
            fallback = f"{library} is off, yet {min(kernels)} ran."
        elif norms and evidence.settings.get("norm") == "native":
            fallback = f"The norm is to be native, yet {norms[0]} ran."
        # `cpu` promises stock torch, which may rightly pass oneDNN over.
        elif is_wanted and is_passed_over and self._device_type != "cpu":
            fallback = f"{library} is on, yet none of its kernels ran a convolution."
        listed = ", ".join(f"{name} x{count}" for name, count in kernels.items()) or "none"
        details = evidence.details | {f"{library}_calls": listed}
        return replace(evidence, details=details, fallback=fallback)

    def profile(self, requests: Sequence[Any]) -> list[Span]:
        with self._naming_stages():
            return profiling.spans_of(self._finish, requests, self._device_type == "cuda")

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

    def _finish(self, request: Any) -> None:
        if isinstance(produced := self.synthesize(request), Iterator):
            list(produced)

    @contextmanager
    def _serving(self) -> Iterator[None]:
        """What every request runs within."""
        with torch.no_grad(), self._precision():
            yield

    def _is_cast(self) -> bool:
        with self._precision():
            return bool(torch.is_autocast_enabled(self._device_type))

    def _precision(self, *, keep_casts: bool = True) -> AbstractContextManager[object]:
        if dtype := HALF_TYPES.get(self.context.options["dtype"]):
            return torch.autocast(self._device_type, dtype, cache_enabled=keep_casts)
        return nullcontext()

    def _operator_calls(self, request: Any) -> Counter[str]:
        return self._operators_of(lambda: self._finish(request))

    @staticmethod
    def _operators_of(work: Callable[[], object]) -> Counter[str]:
        # Operator names are recorded on the host, so this needs no GPU tracing library.
        with torch.autograd.profiler.profile(use_kineto=False) as profile:
            work()
        # The raw events will do. Building their tree takes seconds for a recurrent model.
        assert profile.kineto_results
        events = profile.kineto_results.events()
        return Counter(event.name().removeprefix("aten::") for event in events)


class WholeAudioEngine(TorchEngine):
    _sample_rate: int

    @abstractmethod
    def _speak(self, request: Any) -> torch.Tensor:
        """Return the audio, on the device."""

    def synthesize(self, request: Any) -> Output:
        try:
            with self._serving():
                audio = self._speak(request)
        except NotImplementedError as error:
            if self._device.kind == "mps" and "65536" in str(error):
                raise Unspeakable(
                    "Before macOS 15.1, MPS cannot make so long an output."
                ) from error
            raise
        return Output(audio.float().cpu().numpy().reshape(-1), self._sample_rate)
