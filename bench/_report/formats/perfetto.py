"""Writes profiles in the trace event format, which ui.perfetto.dev opens."""

import json
from collections.abc import Iterator, Mapping, Sequence

from bench._analysis.profile import Traces
from bench._api.engine import Span


def render(traces: Traces, banner: str) -> str:
    """Each request has its own tracks and starts at zero, so novel lies above repeat."""
    events = [
        event
        for process, (label, requests) in enumerate(traces.items(), 1)
        for event in _events(process, f"{label} {banner}".strip(), requests)
    ]
    return json.dumps({"traceEvents": events, "displayTimeUnit": "ms"})


def _events(
    process: int, label: str, requests: Mapping[str, Sequence[Span]]
) -> Iterator[dict[str, object]]:
    yield {"ph": "M", "name": "process_name", "pid": process, "args": {"name": label}}
    tracks: dict[str, int] = {}
    for scenario, spans in requests.items():
        origin = min((span.start_us for span in spans), default=0)
        for span in spans:
            track = f"{scenario}, GPU" if span.kind == "kernel" else scenario
            yield {
                "ph": "X",
                "name": scenario if span.kind == "request" else span.name,
                "cat": span.kind,
                "pid": process,
                "tid": tracks.setdefault(track, 10 * process + len(tracks)),
                "ts": round(span.start_us - origin, 3),
                "dur": round(span.duration_us, 3),
            }
    for name, thread in tracks.items():
        yield {
            "ph": "M",
            "name": "thread_name",
            "pid": process,
            "tid": thread,
            "args": {"name": name},
        }
