"""The timed workers that are alive, and whether they can wait side by side undisturbed."""

import math
import shutil
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from bench._plan.setup import Setup
from bench._probes.family import Family
from bench._probes.gpu import Card
from bench._probes.limits import available_memory
from bench._probes.load import LoadMeter
from bench._record.events import Alternation, Conditions, Idle, Process
from bench._runner.measure.context import ReadyVariant, RunContext
from bench._runner.measure.ledger import Ledger
from bench._runner.measure.measured_process import KeepOutput, MeasuredProcess
from bench._runner.process.faults import WorkerFault

# Thread pools spin for a moment after a request. That is waited out; more than this is not.
_SETTLE_S = 1.0
_QUIET_CORES = 0.1
_EXTRA_LOOKS = 3
# Drivers average utilisation over up to a second.
_GPU_SETTLE_S = 2.5
_QUIET_GPU_PERCENT = 20
_HEADROOM = 1.5


class WorkerPool:
    """A variant has at most one worker at a time."""

    def __init__(
        self, context: RunContext, ledger: Ledger, keep_output: KeepOutput | None = None
    ) -> None:
        self.live: dict[ReadyVariant, MeasuredProcess] = {}
        self._context, self._ledger, self._observer = context, ledger, context.observer
        self._keep_output = keep_output
        self._cache_folders: dict[ReadyVariant, Path] = {}
        self._gpu_load: dict[Card, float | None] = {}

    def start(self, ready: ReadyVariant, round_: int = 0, *, restart: bool = False) -> None:
        """The worker inherits the disk caches of the variant's last, unless they were cleared."""
        caches: Literal["empty", "inherited", "user"] = "inherited"
        if ready not in self._cache_folders:
            caches = "user" if self._context.settings.workers.cache == "user" else "empty"
            copied = ready.variant.spec.caches if caches == "user" else ()
            self._cache_folders[ready] = self._context.workspace.new_folder(copied)
        identity = Process(
            id=self._ledger.next_process_id(),
            variant=ready.label,
            round=round_,
            caches=caches if ready.host.is_started_by_run else "inherited",
            restart=restart,
        )
        self.live[ready] = MeasuredProcess(
            ready, identity, self._context, self._ledger.emit, self._keep_output
        )
        self.live[ready].start(self._cache_folders[ready])

    @contextmanager
    def guarding(self, ready: ReadyVariant) -> Iterator[None]:
        """Turn a worker's fault into a row, and let the other variants go on."""
        try:
            yield
        except WorkerFault as fault:
            self.fail(ready, fault)

    def fail(self, ready: ReadyVariant, fault: WorkerFault) -> None:
        failure = self.live.pop(ready).fail(fault)
        self._ledger.emit(failure)
        self._observer.say(f"{failure.variant}: {failure.status}. {failure.reason}")

    def close(self, ready: ReadyVariant, *, gracefully: bool = True) -> None:
        self.live.pop(ready).close(gracefully=gracefully)

    def close_all(self, *, gracefully: bool = True) -> None:
        for ready in list(self.live):
            self.close(ready, gracefully=gracefully)

    def clear_caches(self, variants: Iterable[ReadyVariant]) -> None:
        for ready in variants if self._context.settings.workers.cache != "keep" else ():
            if folder := self._cache_folders.pop(ready, None):
                shutil.rmtree(folder, ignore_errors=True)

    def check_memory(self, round_: int) -> None:
        """Have whole processes alternate if there is no memory for one more worker."""
        if not (ledger := self._ledger).alternating:
            cards = (ready.card for ready in self._context.variants if ready.card)
            self.alternate(round_, tight_memory(ledger.largest_rss, ledger.largest_device, cards))

    def alternate(self, round_: int, reason: str | None) -> None:
        """Given a reason, let no workers wait side by side from here on."""
        if reason and not self._ledger.alternating:
            self._ledger.emit(Alternation(round=round_, reason=reason))
            self._observer.say(f"Alternating whole processes: {reason}.")

    def await_quiet(self, ready: ReadyVariant, *, is_first: bool = False) -> None:
        """One that stays busy would disturb the others, and so is the first to be finished."""
        if len(self._context.variants) < 2 or self._ledger.alternating:
            return
        process = self.live[ready]
        gpu_before = self._gpu_load.get(ready.card) if is_first and ready.card else None
        idle = settle(process, gpu_before, is_first=is_first)
        reason = _busy_waiter(ready.label, idle)
        if is_first or reason:
            self._ledger.emit(idle)
        if reason:
            self.alternate(process.identity.round, reason)
            self.live = {ready: process} | self.live

    @contextmanager
    def watching_machine(self, variants: Sequence[ReadyVariant], round_: int = 0) -> Iterator[None]:
        """Record what else the machine does while these work.

        Workers that start in here must also end in here, or their work passes for a stranger's.
        """
        # A driver may not say whose a process is, so it is asked only while none is ours.
        cards = [ready.card for ready in variants if ready.card and not self.live]
        gpu_load = {card: _settled_gpu_percent(card) for card in cards}
        gpu_users = [len(found) for card in cards if (found := card.processes()) is not None]
        workers = tuple(process.engine.worker.pid for process in self.live.values())
        meter = LoadMeter([workers, *(ready.device.pids for ready in variants)])
        self._gpu_load = gpu_load
        yield
        load = meter.read()
        self._ledger.emit(
            Conditions(
                round=round_,
                seconds=round(load.seconds, 2),
                foreign_cores=round(load.foreign_cores, 3),
                stolen_cores=round(load.stolen_cores, 3),
                gpu_processes=max(gpu_users, default=None),
                gpu_percent=max((p for p in gpu_load.values() if p is not None), default=None),
            )
        )


def why_not_side_by_side(setup: Setup, variants: Sequence[ReadyVariant]) -> str | None:
    """Return why whole processes must alternate from the start, if they must."""
    if (reason := setup.planner.why_one_at_a_time) and len(variants) > 1:
        return reason
    if setup.settings.workers.sequential:
        return "--sequential was given"
    started = [v.device for v in variants if v.device.address and v.host.is_started_by_run]
    if len({device.address for device in started}) < len(started):
        return "; ".join(filter(None, ["two servers use one port", started[0].remedy]))
    return None


def settle(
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
        busy = _settled_gpu_percent(card, gpu_percent_before)
        added = None if busy is None else max(0.0, busy - gpu_percent_before)
    cores = math.floor(cores * 1000) / 1000  # Rounded up, a worker just quiet enough would be busy.
    return Idle(process=process.identity.id, cores=cores, gpu_percent=added)


def _settled_gpu_percent(card: Card, floor: float = 0) -> float | None:
    deadline = time.monotonic() + _GPU_SETTLE_S
    while (busy := card.busy_percent()) is not None and time.monotonic() < deadline:
        if busy - floor < _QUIET_GPU_PERCENT:
            break
        time.sleep(0.1)
    return busy


def _busy_waiter(label: str, idle: Idle) -> str | None:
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
