"""How much CPU went to others while a round ran."""

import os
import time
from dataclasses import dataclass

import psutil

from bench._probes.limits import allowed_cpus


@dataclass(frozen=True)
class Load:
    seconds: float
    foreign_cores: float
    stolen_cores: float


class LoadMeter:
    """Read it once the round's workers have ended: only then does their time count as ours."""

    def __init__(self) -> None:
        self._start = _counters()

    def read(self) -> Load:
        wall, foreign, stolen = (b - a for a, b in zip(self._start, _counters(), strict=True))
        wall = max(wall, 1e-3)
        return Load(wall, max(foreign / wall, 0), max(stolen / wall, 0))


def _counters() -> tuple[float, float, float]:
    allowed = set(allowed_cpus())
    cpus = [times for cpu, times in enumerate(psutil.cpu_times(percpu=True)) if cpu in allowed]
    busy = sum(times.user + times.system + getattr(times, "nice", 0) for times in cpus)
    # Windows does not add up ended children, so there others' time cannot be told from ours.
    foreign = 0.0 if os.name == "nt" else busy - sum(os.times()[:4])
    return time.monotonic(), foreign, sum(getattr(times, "steal", 0) for times in cpus)
