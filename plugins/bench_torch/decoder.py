"""Runs a step decoder: a prefill, then one step at a time. See `bench.forms.StepDecoderForm`."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bench import Decoded, Device, EngineContext, InputError, OptionValue, Output, Steps
from bench.forms import Generation, StepDecoderForm
from bench_torch.engine import HALF_TYPES, TorchEngine

_Choose = Callable[[Generation, Tensor], Sequence[int] | None]
_AUDITED_STEPS = 20


class DecoderEngine(TorchEngine):
    _step: Callable[..., Tensor]
    _kernel_choices: tuple[str | None, ...] = (None,)

    def __init__(self, context: EngineContext) -> None:
        super().__init__(context)
        self._step_shapes: set[tuple[torch.Size, ...]] = set()

    def check(self) -> Device:
        options = self.context.options
        usable = {"buckets": (None,), "norm": (None, "library"), "kernels": self._kernel_choices}
        for name, values in usable.items():
            if options.get(name) not in values:
                chosen = f"`{name}={options[name]}`"
                raise InputError(f"{chosen} does not apply to a step decoder.", "Leave it out.")
        return super().check()

    def load(self, form: StepDecoderForm) -> None:
        self._form, self._step = form, form.step
        self._module = form.module.to(self._device.name, self._dtype)

    def stage(self, model_input: Any) -> Any:
        return model_input

    def synthesize(self, request: Any) -> Iterator[Output | Decoded]:
        return self._decode(request, lambda generation, logits: generation.draw(logits))

    def follow(self, request: Any, tokens: Sequence[Sequence[int]] | None) -> Output:
        forced = iter(tokens or ())
        taken: list[Sequence[int]] = []
        seen: list[Tensor] = []

        def choose(generation: Generation, logits: Tensor) -> Sequence[int] | None:
            as_they_came = logits.to("cpu", torch.float32, copy=True)
            if chosen := generation.draw(logits) if tokens is None else next(forced, None):
                taken.append(chosen)
                seen.append(as_they_came)
            return chosen

        chunks = [chunk for chunk in self._decode(request, choose) if isinstance(chunk, Output)]
        values = np.concatenate([chunk.values for chunk in chunks])
        steps = Steps(np.array(taken), torch.stack(seen).numpy())
        return Output(values, chunks[0].rate, chunks[0].kind, steps)

    def counts(self) -> Mapping[str, float]:
        """Each shape costs a graph wherever graphs are static, as CUDA graphs always are."""
        return {"step_shapes": len(self._step_shapes)}

    def _decode(self, request: Any, choose: _Choose) -> Iterator[Output | Decoded]:
        with self._serving():
            generation = self._form.begin(request)
            logits = generation.prefill()
            self.synchronize()
            yield Decoded(0)
            while tokens := choose(generation, logits):
                yield Decoded(1)
                yield from generation.accept(tokens)
                if generation.is_complete:
                    break
                logits = self._counted_step(generation.step_inputs())
            yield from generation.finish()

    def _counted_step(self, inputs: Sequence[Tensor]) -> Tensor:
        self._step_shapes.add(tuple(value.shape for value in inputs))
        return self._step(*inputs)

    def _rehearse(self) -> None:
        for inputs in self._form.rehearsals():
            with self._serving():
                self._counted_step(inputs)

    def _finish_early(self, request: Any) -> None:
        steps = itertools.count()

        def choose(generation: Generation, logits: Tensor) -> Sequence[int] | None:
            return generation.draw(logits) if next(steps) < _AUDITED_STEPS else None

        list(self._decode(request, choose))

    def _operator_calls(self, request: Any) -> Counter[str]:
        return self._operators_of(lambda: self._finish_early(request))

    def _settings(self) -> dict[str, OptionValue]:
        return dict(self._form.settings())

    def _is_cast(self) -> bool:
        return all(weight.dtype == self._dtype for weight in self._module.parameters())

    def _precision(self, *, keep_casts: bool = True) -> AbstractContextManager[object]:
        # Autocast would read the wide weights at every step, and reading them is the cost.
        return nullcontext()

    @property
    def _dtype(self) -> torch.dtype:
        return HALF_TYPES.get(self.context.options["dtype"], torch.float32)
