"""Runs requests under torch's profiler, and reads its events as spans."""

from collections.abc import Callable, Iterator, MutableMapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from torch import nn
from torch.profiler import ProfilerActivity, profile, record_function

from bench import Span
from bench.forms import Stage
from bench_torch.driver import Driver

_REQUEST = "bench request"
_STAGE = "bench stage "
_COMPILED = "Torch-Compiled Region"
_GRAPH_CALL = "## Call CompiledFxGraph"
_SUBMODULE_DEPTH = 2


def spans_of(speak: Callable[[Any], object], requests: Sequence[Any], has_gpu: bool) -> list[Span]:
    activities = [ProfilerActivity.CPU, *[ProfilerActivity.CUDA] * has_gpu]
    with profile(activities=activities) as profiler:
        for request in requests:
            with record_function(_REQUEST):
                speak(request)
    events = profiler.events() or []
    speaking_thread = next(event.thread for event in events if event.name == _REQUEST)
    spans = []
    for event in events:
        span = Span(event.name, "operator", event.time_range.start, event.time_range.elapsed_us())
        if event.device_type.name != "CPU":
            # Every `record_function`, torch's own too, is mirrored over the kernels within it.
            if not event.is_user_annotation:
                spans.append(replace(span, kind="kernel"))
        elif event.name == _REQUEST:
            spans.append(replace(span, kind="request"))
        elif event.name.startswith(_STAGE):
            spans.append(replace(span, kind="stage", name=event.name.removeprefix(_STAGE)))
        elif event.name.startswith(_COMPILED):  # As an operator, it would hide those within it.
            spans.append(replace(span, kind="stage"))
        elif event.thread == speaking_thread and not event.name.startswith(_GRAPH_CALL):
            spans.append(span)
    return spans


@contextmanager
def naming_submodules(module: nn.Module) -> Iterator[None]:
    """A stock module declares no stages, so its outer submodules stand for them."""
    with ExitStack() as stack:
        for name, part in _outer_parts(module, "", _SUBMODULE_DEPTH):
            scope = record_function(_STAGE + name)
            stack.enter_context(part.register_forward_pre_hook(partial(_enter, scope)))
            stack.enter_context(part.register_forward_hook(partial(_leave, scope)))
        yield


@contextmanager
def naming_steps(driver: Driver, steps: MutableMapping[str, Callable[..., Any]]) -> Iterator[None]:
    plain_stages, plain_steps = driver.run_stage, dict(steps)

    def run_stage(stage: Stage, *arguments: Any) -> Any:
        with record_function(_STAGE + stage.name):
            return plain_stages(stage, *arguments)

    driver.run_stage = run_stage
    for stage in driver.flow.stages:
        for name in {step.module for step in stage.steps} - {stage.name}:
            steps[name] = record_function(f"{_STAGE}{stage.name}.{name}")(plain_steps[name])
    try:
        yield
    finally:
        driver.run_stage = plain_stages
        steps.update(plain_steps)


def _outer_parts(module: nn.Module, prefix: str, depth: int) -> Iterator[tuple[str, nn.Module]]:
    for name, child in module.named_children():
        if isinstance(child, nn.ModuleList):  # It is never called, so its items take its name.
            yield from ((prefix + name, item) for item in child)
        else:
            yield prefix + name, child
            if depth > 1:
                yield from _outer_parts(child, f"{prefix}{name}.", depth - 1)


def _enter(scope: record_function, *_: object) -> None:
    scope.__enter__()


def _leave(scope: record_function, *_: object) -> None:
    scope.__exit__(None, None, None)
