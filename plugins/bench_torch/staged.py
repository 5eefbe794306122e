"""Runs a model's shape-stable stages, at their exact length or padded to buckets."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from bench import Device, InputError, OptionValue, Unavailable
from bench.forms import Flow, StagesForm
from bench_torch import heap, onednn, profiling, rewriting
from bench_torch.driver import Driver, Values, as_request, parse_buckets, stepping_through
from bench_torch.engine import WholeAudioEngine


class StagedEngine(WholeAudioEngine):
    _is_tuned = True
    _example: Values
    """The latest request, which the warm-up stretches to each bucket."""

    def check(self) -> Device:
        device, options = super().check(), self.context.options
        if options["buckets"] and not self._is_padded:
            raise InputError("`buckets` needs `shapes=bucketed`.", "Add that, or leave it out.")
        parse_buckets(options["buckets"])
        if options.get("kernels") in ("packed", "spectral", "native") and not self._can_pack():
            raise InputError(
                f"`kernels={options['kernels']}` needs fp32, oneDNN and layers that run eagerly.",
                "Leave it out.",
            )
        return device

    def configure(self) -> None:
        super().configure()
        if self._can_pack() and not self._is_padded:
            onednn.keep_few_kernels()

    def load(self, form: StagesForm) -> None:
        self._form, self._sample_rate = form, form.flow.sample_rate
        with heap.releasing() if self._retains_heap else nullcontext():
            self._module = modules = nn.ModuleDict(dict(form.modules()))
            self._rewrite(modules)
            modules.to(self._device.name, memory_format=self._layout)  # type: ignore[call-overload]
        self._steps: dict[str, Callable[..., Tensor]] = dict(modules.items())
        flow = self._flow()
        run_stage = stepping_through(flow, self._steps)
        self._driver = Driver(flow, run_stage, self._device.name, self._is_padded)

    def warm_up(self) -> None:
        if self._is_padded:
            with torch.no_grad(), self._precision():
                self._driver.rehearse(self._example)

    def stage(self, model_input: Any) -> Values:
        self._example = as_request(self._form, model_input)
        return self._example

    def _speak(self, request: Values) -> Tensor:
        return self._driver.speak(request)

    def _settings(self) -> dict[str, OptionValue]:
        buckets = "/".join(map(str, self._driver.flow.frame_buckets))
        return {
            "shapes": "bucketed" if self._driver.is_padded else "exact",
            **({"buckets": buckets} if self._driver.is_padded else {}),
            "kernels": self._kernels,
            "layout": str(self._layout).removeprefix("torch.").removesuffix("_format"),
        }

    def _naming_stages(self) -> AbstractContextManager[object]:
        return profiling.naming_steps(self._driver, self._steps)

    def _flow(self) -> Flow:
        chosen = parse_buckets(self.context.options["buckets"])
        return replace(self._form.flow, frame_buckets=chosen) if chosen else self._form.flow

    def _rewrite(self, modules: nn.Module) -> None:
        self._kernels = self.context.options.get("kernels") or "plain"
        if not self.context.options.get("kernels") and self._can_pack():
            self._kernels = "spectral"
            try:
                rewriting.replace_layers(modules, self._native())
                self._kernels = "native"
            except Unavailable as error:
                if hasattr(self._form, "native"):
                    self._notes = (f"{error.cause} Spectral kernels ran in its place.",)
        elif self._kernels == "native":
            rewriting.replace_layers(modules, self._native())

        def rewrite(layer: nn.Module) -> nn.Module | None:
            if isinstance(layer, self._form.blocks):  # A compiler could not trace packed weights.
                return layer
            spectral = self._kernels != "packed" and rewriting.spectral_convolution(layer)
            return spectral or rewriting.packed(layer)

        if self._kernels != "plain":
            rewriting.replace_layers(modules, rewrite)

    def _can_pack(self) -> bool:
        options = self.context.options
        is_plain_cpu = (self._device.kind, options["dtype"]) == ("cpu", "fp32")
        return is_plain_cpu and options["library"] and onednn.is_available()

    def _native(self) -> rewriting.Rewrite:
        if not hasattr(self._form, "native"):
            raise Unavailable("The model has no native kernels.", "Leave out `kernels`.")
        rewrite: rewriting.Rewrite = self._form.native()
        return rewrite

    @property
    def _is_padded(self) -> bool:
        return bool(self.context.options["shapes"] == "bucketed")

    @property
    def _layout(self) -> torch.memory_format:
        """oneDNN and cuDNN have their best kernels for channels last. The others would convert."""
        is_preferred = self._device.kind in ("cpu", "cuda") and self.context.options["library"]
        return torch.channels_last if is_preferred else torch.contiguous_format
