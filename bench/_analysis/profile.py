"""Where the time of a novel request went, beside that of the same request again."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from bench._api.engine import Span
from bench._api.model import Weights
from bench._record.header import Status


class Usage(Struct, frozen=True):
    calls: int = 0
    ms: float = 0.0


class Line(Struct, frozen=True):
    name: str
    novel: Usage
    repeat: Usage


class Breakdown(Struct, frozen=True):
    novel_ms: float
    repeat_ms: float
    stages: list[Line]
    """In the order in which they began. Each includes those within it."""
    operators: list[Line]
    """Slowest first. Each includes what it called, which is not listed again, so they add up."""
    kernels: list[Line]


class Profile(Struct, frozen=True):
    status: Status = "ok"
    reason: str | None = None
    breakdown: Breakdown | None = None


class Profiles(Struct, frozen=True):
    """As JSON, this is `bench profile --format json`."""

    weights: Weights | None
    model: str
    sentence: str | None
    """Its text, or its hash if it is the user's own."""
    backends: dict[str, Profile]


Traces = dict[str, dict[str, list[Span]]]
"""By label, then by "novel" and "repeat", the request's span and those within it."""


def within(request: Span, spans: Iterable[Span]) -> list[Span]:
    """Return the spans that began during the request, each before those that it contains."""
    end = request.start_us + request.duration_us
    inside = (span for span in spans if request.start_us <= span.start_us < end)
    return sorted(inside, key=lambda span: (span.start_us, -span.duration_us))


def break_down(novel: Span, repeat: Span, spans: Sequence[Span]) -> Breakdown:
    def lines(kind: str) -> list[Line]:
        of_kind = [span for span in spans if span.kind == kind]
        first, second = (_usage(within(request, of_kind), kind) for request in (novel, repeat))
        names = dict.fromkeys([*first, *second])
        return [Line(name, first.get(name, Usage()), second.get(name, Usage())) for name in names]

    def slowest_first(found: list[Line]) -> list[Line]:
        return sorted(found, key=lambda line: -max(line.novel.ms, line.repeat.ms))

    return Breakdown(
        novel_ms=novel.duration_us / 1000,
        repeat_ms=repeat.duration_us / 1000,
        stages=lines("stage"),
        operators=slowest_first(lines("operator")),
        kernels=slowest_first(lines("kernel")),
    )


def _usage(spans: Sequence[Span], kind: str) -> dict[str, Usage]:
    times: dict[str, list[float]] = defaultdict(list)
    for span in _outermost(spans) if kind == "operator" else spans:
        times[span.name].append(span.duration_us / 1000)
    return {name: Usage(len(each), sum(each)) for name, each in times.items()}


def _outermost(spans: Sequence[Span]) -> Iterator[Span]:
    busy_until = float("-inf")
    for span in spans:
        # By its middle, since clocks that round can push a child's edge past its parent's.
        if span.start_us + span.duration_us / 2 >= busy_until:
            busy_until = span.start_us + span.duration_us
            yield span
