"""Reads the profile that ONNX Runtime writes."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from bench import Span


def read_spans(path: Path) -> Iterator[Span]:
    for event in json.loads(path.read_bytes()):
        name, category, times = event["name"], event["cat"], (event["ts"], event["dur"])
        if name == "model_run":
            yield Span(name, "request", *times)
        elif category == "Node" and name.endswith("_kernel_time"):
            yield Span(event["args"]["op_name"], "operator", *times)
            # Exporters name a node by the path of its module, which gives the stages.
            if name.startswith("/") and name.count("/") > 1:
                yield Span(name.split("/")[1], "stage", *times)
        elif category == "Kernel":
            yield Span(name, "kernel", *times)


def read_placement(path: Path) -> Counter[str]:
    """Count the nodes that each provider ran."""
    events = json.loads(path.read_bytes())
    ran = {e["name"]: e["args"]["provider"] for e in events if e["name"].endswith("_kernel_time")}
    return Counter(ran.values())
