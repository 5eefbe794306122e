"""Plants a known time and a known memory spike, and looks at what comes back."""

import math
import statistics
import time

from bench._calibrate.trial import Check, planted, planted_servers
from bench._record.events import Sample
from bench._record.scenarios import BASIC, NOVEL
from bench._report.summary import summarize
from bench._runner.observer import Observer

# Milliseconds (novel, repeated) with and without MIOpen on a Radeon RX 7900 XTX, over ten.
_COSTS = {"on": (243.3, 9.2), "off": (26.8, 21.8)}
_SPIKE_MIB = 200
_LONG_REQUEST_MS = 500


def check_costs() -> list[Check]:
    backends = {
        label: f"ms={ms},shape_ms={novel - ms:.1f}" for label, (novel, ms) in _COSTS.items()
    }
    summary = summarize(planted(backends, processes=3, sentences=5, scenarios=BASIC))
    errors = {
        f"{label} {scenario}": (summary.backends[label].latency(scenario).median_ms or 0) / ms - 1
        for label, (novel, repeat) in _COSTS.items()
        for scenario, ms in zip(BASIC, (novel, repeat, repeat), strict=True)
    }
    worst = max(map(abs, errors.values()))
    return [Check("planted costs, worst error", f"{worst:.2%}", "within 2%", worst <= 0.02, errors)]


def check_spike() -> list[Check]:
    backends = {"flat": "ms=20", "spike": f"ms=20,spike_mb={_SPIKE_MIB}"}
    flat, spike = summarize(planted(backends, processes=2, sentences=3)).backends.values()
    found = ((spike.memory.peak_rss_bytes or 0) - (flat.memory.peak_rss_bytes or 0)) / 2**20
    request_ms = spike.novel.median_ms or 0
    return [
        Check(
            f"a {_SPIKE_MIB} MiB spike",
            f"{found:.1f} MiB, in requests of {request_ms:.0f} ms",
            "within 5%",
            abs(found / _SPIKE_MIB - 1) <= 0.05,
            {"found_mib": found, "request_ms": request_ms},
        )
    ]


def check_heard() -> list[Check]:
    servers = {"silent": {"silence_ms": 250}, "stalling": {"stall_ms": 120}}
    silent, stalling = summarize(
        planted_servers(servers, processes=2, sentences=5)
    ).backends.values()
    found = (
        ("250 ms of silence: time to sound", silent.novel.audible_ms, 250),
        ("a stall of 120 ms", stalling.novel.stall_ms, 120),
        ("no stall", silent.novel.stall_ms, 0),
    )
    return [
        Check(name, f"{ms:.1f} ms", "within 5 ms", abs(ms - truth) <= 5, {"ms": ms})
        for name, reading, truth in found
        for ms in [math.inf if reading is None else reading]
    ]


class _OwnCpu(Observer):
    """Reads the runner's CPU time as each timed turn begins."""

    def __init__(self) -> None:
        self.readings: list[tuple[float, float]] = []

    def progress(self, activity: str, share_done: float, seconds_left: float | None) -> None:
        if activity.endswith(NOVEL):
            self.readings.append((time.process_time(), time.monotonic()))


def check_overhead() -> list[Check]:
    own = _OwnCpu()
    record = planted({"long": f"ms={_LONG_REQUEST_MS}"}, own, processes=1, sentences=15)
    added = statistics.median(sample.ms - _LONG_REQUEST_MS for sample in record.all(Sample))
    cpu, wall = (
        last - first for first, last in zip(own.readings[0], own.readings[-1], strict=True)
    )
    cores = cpu / wall
    return [
        Check("added to a request", f"{added:.3f} ms", "under 0.2 ms", added < 0.2, {"ms": added}),
        Check(
            "runner's CPU use", f"{cores:.2%} of a core", "under 1%", cores < 0.01, {"cores": cores}
        ),
    ]
