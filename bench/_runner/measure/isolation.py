"""Decides whether workers can wait side by side without disturbing one another."""

import time
from collections.abc import Iterable, Sequence

from bench._plan.setup import Setup
from bench._probes.family import Family
from bench._probes.gpu import Card
from bench._probes.limits import available_memory
from bench._record.events import Idle
from bench._runner.measure.context import ReadyVariant
from bench._runner.measure.measured_process import MeasuredProcess

# Thread pools spin for a moment after a request. That is waited out; more than this is not.
_SETTLE_S = 1.0
_QUIET_CORES = 0.1
_EXTRA_LOOKS = 3
# Drivers average utilisation over up to a second.
_GPU_SETTLE_S = 2.5
_QUIET_GPU_PERCENT = 20
_HEADROOM = 1.5


def known_beforehand(setup: Setup, variants: Sequence[ReadyVariant]) -> str | None:
    """Return why whole processes must alternate from the start, if they must."""
    if (reason := setup.planner.why_one_at_a_time) and len(variants) > 1:
        return reason
    if setup.settings.workers.sequential:
        return "--sequential was given"
    started = [v.device for v in variants if v.device.address and v.host.is_started_by_run]
    if len({device.address for device in started}) < len(started):
        return "; ".join(filter(None, ["two servers use one port", started[0].remedy]))
    return None


def await_quiet(
    process: MeasuredProcess, gpu_percent_before: float | None = None, *, is_first: bool = False
) -> Idle:
    """Wait for a worker to fall quiet. The GPU is asked only if its earlier load is given."""
    deadline, family = time.monotonic() + _SETTLE_S, Family(process.engine.worker.pid)
    cores = process.engine.settle(_QUIET_CORES, _SETTLE_S)
    # A spinning thread can be kept off its core for one look. The first wait takes a few more.
    for _ in range(_EXTRA_LOOKS * is_first):
        if cores < _QUIET_CORES:
            cores = process.engine.settle(_QUIET_CORES, _SETTLE_S)
    while (children := family.busy_cores()) >= _QUIET_CORES and time.monotonic() < deadline:
        pass
    cores += children
    card, added = process.ready.card, None
    if card and gpu_percent_before is not None:
        busy = settled_gpu_percent(card, gpu_percent_before)
        added = None if busy is None else max(0.0, busy - gpu_percent_before)
    return Idle(process=process.identity.id, cores=round(cores, 3), gpu_percent=added)


def settled_gpu_percent(card: Card, floor: float = 0) -> float | None:
    deadline = time.monotonic() + _GPU_SETTLE_S
    while (busy := card.busy_percent()) is not None and time.monotonic() < deadline:
        if busy - floor < _QUIET_GPU_PERCENT:
            break
        time.sleep(0.1)
    return busy


def busy_waiter(label: str, idle: Idle) -> str | None:
    if idle.cores >= _QUIET_CORES:
        return f"`{label}` uses {idle.cores:.0%} of a core while it waits"
    if (idle.gpu_percent or 0) >= _QUIET_GPU_PERCENT:
        return f"`{label}` keeps the GPU {idle.gpu_percent:.0f}% busy while it waits"
    return None


def tight_memory(largest_rss: int, largest_device: int, cards: Iterable[Card]) -> str | None:
    """There must be room for one more worker like the largest so far, and for it to grow."""
    if available_memory() < _HEADROOM * largest_rss:
        return "memory is too tight for several workers"
    for used, total in filter(None, (card.memory() for card in cards)):
        if total - used < _HEADROOM * largest_device:
            return "GPU memory is too tight for several workers"
    return None
