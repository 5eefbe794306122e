"""Runs a stock torch module as its users do."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch import nn
from torch.utils._pytree import tree_map_only

from bench import Device, InputError, OptionValue, Unavailable
from bench.forms import TorchModuleForm
from bench_torch import profiling
from bench_torch.engine import WholeAudioEngine
from bench_torch.rewriting import native_norm, replace_layers


class EagerEngine(WholeAudioEngine):
    def check(self) -> Device:
        for name in filter(self.context.options.get, ("buckets", "kernels")):
            raise InputError(
                f"`{name}` does not apply to the stock model.",
                "Leave it out, or choose other `shapes`.",
            )
        return super().check()

    def load(self, form: TorchModuleForm) -> None:
        self._device.adapt(form.module)
        if self._has_native_norm and not replace_layers(form.module, native_norm):
            raise Unavailable("The model has no instance norm to replace.", "Leave out `norm`.")
        self._form, self._sample_rate = form, form.sample_rate
        self._module: nn.Module = form.module.to(self._device.name)

    def stage(self, model_input: Any) -> Sequence[Any]:
        return self._form.arguments(model_input)

    def _speak(self, request: Sequence[Any]) -> torch.Tensor:
        audio: torch.Tensor = self._module(*self._on_device(request))
        return audio

    def _on_device(self, request: Sequence[Any]) -> Sequence[Any]:
        moved: Sequence[Any] = tree_map_only(
            torch.Tensor, lambda x: x.to(self._device.name), tuple(request)
        )
        return moved

    def _settings(self) -> dict[str, OptionValue]:
        return {"norm": "native"} if self._has_native_norm else {}

    def _naming_stages(self) -> AbstractContextManager[object]:
        return profiling.naming_submodules(self._module)

    @property
    def _has_native_norm(self) -> bool:
        return self.context.options.get("norm") == "native"
