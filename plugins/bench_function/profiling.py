"""Profiles unknown code: its outer Python calls are the stages, and native calls the operators."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from types import FrameType
from typing import Any

from bench import Span

_STAGE_DEPTH = 3
_LEAST_SHARE = 0.005
_HARNESS = ("bench", "bench_function", "asyncio")


def spans_of(speak: Callable[[str], object], texts: Sequence[str], has_gpu: bool) -> list[Span]:
    traces: list[list[Span]] = []

    def traced(text: str) -> None:
        traces.append(_Tracer().run(speak, text))

    if "torch" not in sys.modules:
        for text in texts:
            traced(text)
        return [span for trace in _without_trifles(traces) for span in trace]

    from bench_torch import stages

    spans = stages.spans_of(traced, texts, has_gpu)
    # torch may be imported and yet do none of the work.
    kinds = {"stage"} if any(span.kind == "operator" for span in spans) else {"stage", "operator"}
    requests = sorted((span for span in spans if span.kind == "request"), key=lambda s: s.start_us)
    for request, (own_request, *calls) in zip(requests, _without_trifles(traces), strict=True):
        shift = request.start_us - own_request.start_us
        spans += (replace(c, start_us=c.start_us + shift) for c in calls if c.kind in kinds)
    return spans


def _without_trifles(traces: list[list[Span]]) -> list[list[Span]]:
    """Keep a name in every request if it matters in one, so that their calls can be compared."""
    kept = set()
    for trace in traces:
        totals = Counter[tuple[str, str]]()
        for span in trace:
            totals[span.kind, span.name] += round(span.duration_us)
        kept |= {key for key, us in totals.items() if us >= _LEAST_SHARE * trace[0].duration_us}
    return [[span for span in trace if (span.kind, span.name) in kept] for trace in traces]


@dataclass
class _Call:
    name: str
    start_us: float
    depth: int
    """Among the Python frames that are not the harness's, whose own have no name."""
    is_native: bool
    inner_us: float = 0


class _Tracer:
    def __init__(self) -> None:
        self._open = [_Call("", 0, 0, is_native=False)]
        self._spans: list[Span] = []

    def run(self, speak: Callable[[str], object], text: str) -> list[Span]:
        """Return the request's span, and then those within it."""
        start = _now_us()
        sys.setprofile(self._notice)
        try:
            speak(text)
        finally:
            sys.setprofile(None)
        return [Span("request", "request", start, _now_us() - start), *self._spans]

    def _notice(self, frame: FrameType, event: str, native: Any) -> None:
        now, caller = _now_us(), self._open[-1]
        if event == "call":
            is_ours = str(frame.f_globals.get("__name__")).partition(".")[0] in _HARNESS
            name = "" if is_ours else getattr(frame.f_code, "co_qualname", frame.f_code.co_name)
            self._open.append(_Call(name, now, caller.depth + bool(name), is_native=False))
        elif event == "c_call":
            name = _native_name(native) if caller.name else ""
            self._open.append(_Call(name, now, caller.depth, is_native=True))
        elif len(self._open) > 1:
            self._close(self._open.pop(), now)

    def _close(self, call: _Call, now: float) -> None:
        duration = now - call.start_us
        self._open[-1].inner_us += duration
        if not call.name:
            return
        if not call.is_native and call.depth <= _STAGE_DEPTH:
            self._spans.append(Span(call.name, "stage", call.start_us, duration))
        # Python does not announce every native call, so a frame that calls little stands for one.
        if call.inner_us < duration / 10:
            self._spans.append(Span(call.name, "operator", call.start_us, duration))


def _native_name(function: Any) -> str:
    owner, _, name = function.__qualname__.rpartition(".")
    if not owner or owner.startswith(("pybind11", "PyCapsule")):  # These name no class.
        owner = (function.__module__ or "").partition(".")[0]
    return f"{owner}.{name}" if owner else str(name)


def _now_us() -> float:
    return time.perf_counter_ns() / 1000
