"""How much CPU went to others while a round ran."""

import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import psutil

from bench._probes.family import cpu_seconds, with_descendants
from bench._probes.limits import allowed_cpus


@dataclass(frozen=True)
class Load:
    seconds: float
    foreign_cores: float
    stolen_cores: float


class LoadMeter:
    """Read it once the round's workers have ended: only then does their time count as ours."""

    def __init__(self, servers: Sequence[tuple[int, ...] | None] = ()) -> None:
        """`servers` has each backend's `Device.pids`. Their work is the run's too."""
        self._is_blind = None in servers
        self._pids = [pid for pids in servers for pid in pids or ()]
        self._start, self._served = _counters(), _cpu_seconds(self._pids)

    def read(self) -> Load:
        wall, foreign, stolen = (b - a for a, b in zip(self._start, _counters(), strict=True))
        foreign = 0 if self._is_blind else foreign - (_cpu_seconds(self._pids) - self._served)
        wall = max(wall, 1e-3)
        return Load(wall, max(foreign / wall, 0), max(stolen / wall, 0))


def _counters() -> tuple[float, float, float]:
    allowed = set(allowed_cpus())
    cpus = [times for cpu, times in enumerate(psutil.cpu_times(percpu=True)) if cpu in allowed]
    busy = sum(times.user + times.system + getattr(times, "nice", 0) for times in cpus)
    # Windows does not add up ended children, so there others' time cannot be told from ours.
    foreign = 0.0 if os.name == "nt" else busy - sum(os.times()[:4])
    return time.monotonic(), foreign, sum(getattr(times, "steal", 0) for times in cpus)


def _cpu_seconds(pids: Iterable[int]) -> float:
    """Of these processes and their descendants. This process has been counted already."""
    return sum(cpu_seconds(with_descendants(pids) - {os.getpid()}).values())
