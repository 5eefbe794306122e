"""Which levels of a load test met the limits. The search and the report share this rule."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from bench._api.attainment import WANTED_SHARE
from bench._api.hosts import Host
from bench._record.events import Level, LoadRequest
from bench._workloads.load.settings import Load

MOST_LISTENERS = 512
_BUSY_CORES = 0.9
_LATE_SHARE_OF_LIMIT = 0.05
_LEAST_LATE_MS = 25


def is_met(request: LoadRequest, load: Load) -> bool:
    limits = (load.audible_limit_ms, load.stall_limit_ms)
    return request.failure is None and request.playback.meets(*limits)


def lag_ms(level: Level) -> float:
    """Return how late the generator was, at the 99th percentile."""
    lags = [r.sent_ms for r in level.requests if r.sent_ms is not None]
    return statistics.quantiles(lags, n=100, method="inclusive")[-1] if lags[1:] else sum(lags)


def bottleneck(level: Level, load: Load, host: Host) -> str | None:
    """Return how the generator fell short. In the worker, lateness and CPU are the model's own."""
    if not host.worker_is_client:
        return None
    if level.worker_cores > _BUSY_CORES:
        return f"it used {level.worker_cores:.0%} of a core"
    lag = lag_ms(level)
    is_late = lag > max(_LEAST_LATE_MS, _LATE_SHARE_OF_LIMIT * load.audible_limit_ms)
    return f"it sent requests up to {lag:.0f} ms late" if is_late else None


@dataclass(frozen=True)
class Bracket:
    """What a variant's levels show so far."""

    met: int
    """The most listeners that met the limits, below any that did not."""
    missed: int | None
    """The fewest that did not."""
    unmeasured: int | None
    """The fewest at which the generator was the bottleneck."""
    is_confirmed: bool

    @classmethod
    def of(cls, levels: Sequence[Level], load: Load, host: Host) -> "Bracket":
        levels = [level for level in levels if not level.is_stale]
        limited = {level.listeners or 0 for level in levels if bottleneck(level, load, host)}
        valid = [level for level in levels if not bottleneck(level, load, host)]
        failed = {level.listeners or 0 for level in valid if not _meets(level, load)}
        ceiling = min(failed | limited, default=MOST_LISTENERS + 1)
        below = [level for level in valid if (level.listeners or 0) < ceiling]
        met = max((level.listeners or 0 for level in below), default=0)
        return cls(
            met,
            min(failed, default=None),
            ceiling if ceiling in limited - failed else None,
            any(level.is_confirmation for level in below if level.listeners == met),
        )

    def next_step(self) -> tuple[int, bool] | None:
        """Return the listeners to try, and whether as a confirmation. Double, then bisect."""
        ceiling = self.unmeasured or self.missed
        if ceiling is None and self.met < MOST_LISTENERS:
            return max(1, 2 * self.met), False
        if ceiling and ceiling - self.met > 1:
            return (self.met + ceiling) // 2, False
        return (self.met, True) if self.met and not self.is_confirmed else None


def _meets(level: Level, load: Load) -> bool:
    met = sum(is_met(request, load) for request in level.requests)
    is_broken = any(fidelity.grade == "broken" for fidelity in level.graded.values())
    return met >= WANTED_SHARE * len(level.requests) and not (level.is_abandoned or is_broken)
