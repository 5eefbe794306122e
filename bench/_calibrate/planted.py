"""Plants known times, a memory spike and faults, and looks at what comes back."""

import math
import statistics
import time

from bench._calibrate.check import Check
from bench._calibrate.trial import planted, planted_servers
from bench._record.events import Sample
from bench._record.scenarios import BASIC, NOVEL, WARM
from bench._record.settings import Settings
from bench._report.summary import summarize
from bench._runner.observer import Observer
from bench._workloads.soak.figures import SoakFigures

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
        f"{label} {scenario}": (summary.backends[label].times.latency(scenario).median_ms or 0) / ms
        - 1
        for label, (novel, repeat) in _COSTS.items()
        for scenario, ms in zip(BASIC, (novel, repeat, repeat), strict=True)
    }
    worst = max(map(abs, errors.values()))
    return [Check("planted costs, worst error", f"{worst:.2%}", "within 2%", worst <= 0.02, errors)]


def check_spike() -> list[Check]:
    backends = {"flat": "ms=20", "spike": f"ms=20,spike_mb={_SPIKE_MIB}"}
    flat, spike = summarize(planted(backends, processes=2, sentences=3)).backends.values()
    found = ((spike.memory.peak_rss_bytes or 0) - (flat.memory.peak_rss_bytes or 0)) / 2**20
    request_ms = spike.times.novel.median_ms or 0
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
        ("250 ms of silence: time to sound", silent.times.novel.audible_ms, 250),
        ("a stall of 120 ms", stalling.times.novel.stall_ms, 120),
        ("no stall", silent.times.novel.stall_ms, 0),
    )
    return [
        Check(name, f"{ms:.1f} ms", "within 5 ms", abs(ms - truth) <= 5, {"ms": ms})
        for name, reading, truth in found
        for ms in [math.inf if reading is None else reading]
    ]


class _OwnCpu(Observer):
    """Reads the runner's CPU time as each new sentence ends."""

    def __init__(self) -> None:
        self.readings: list[tuple[float, float]] = []

    def timed(self, label: str, scenario: str, ms: float) -> None:
        if scenario == NOVEL:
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


def check_faults() -> list[Check]:
    return [_stalls(), *_bad_caches(), _leak_in_steps()]


def _stalls() -> Check:
    variants = {"even": "ms=10", "stalling": "ms=6,stall_every=20"}
    (found,) = summarize(planted(variants, processes=4, sentences=20)).judgement.best_rivals
    return _verdict(
        "quick but stalling",
        f"{found.usual}, {found.mean_verdict} in total",
        "faster, slower in total",
    )


def _bad_caches() -> list[Check]:
    variants = {"right": "ms=1", "text": "ms=1,wrong=text", "shape": "ms=1,wrong=shape"}
    record = planted(variants, processes=1, scenarios=WARM, fidelity=Settings().checks.fidelity)
    backends = summarize(record).backends
    return [
        _verdict(f"wrong audio for a seen {key}", str(backends[key].fidelity.grade), "broken")
        for key in ("text", "shape")
    ]


def _leak_in_steps() -> Check:
    variants = {"flat": "ms=0", "leaky": "ms=0,leak_every=350,leak_kb=22400"}
    summary = summarize(planted(variants, processes=1, sentences=1000, soak_s=600))
    flat, leaky = (s.memory["host"].verdict for s in summary.own_figures(SoakFigures).values())
    return _judge_steps(flat, leaky)


def _judge_steps(flat: str, leaky: str) -> Check:
    """Two steps prove no leak, and must not be called level. Noise gives `undecided` too, so that
    is right only in a run which could tell that a flat twin is steady."""
    is_noisy = leaky == "undecided" and flat != "steady"
    met = None if is_noisy else leaky in ("leak", "undecided")
    return Check("a leak in steps", leaky, "leak or undecided", met)


def _verdict(name: str, found: str, right: str) -> Check:
    return Check(name, found, right, None if "undecided" in found else found == right)
