"""What is read of a worker around each step: its memory, and whatever plugins' probes read."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pkgutil import resolve_name

from bench._api.engine import AllocatorPeaks
from bench._api.errors import BenchError
from bench._api.measures import Measure, Probe, ProbeContext, Values
from bench._probes.gpu import DeviceMemory
from bench._probes.rss import RssProbe, open_rss_probe
from bench._record.events import Event, Memory, NoReadings
from bench._runner.measure.context import ReadyVariant, RunContext
from bench._runner.process.faults import WorkerFault


def peak_within(rss: RssProbe, limit_bytes: int | None, at_least: int = 0) -> int:
    peak = max(rss.poll(), at_least)
    if limit_bytes is not None and peak > limit_bytes:
        raise WorkerFault(
            "out-of-memory",
            f"It reached {peak >> 20} MiB, over the limit of {limit_bytes >> 20} MiB.",
            "Raise --memory-limit.",
        )
    return peak


class MemoryWatch:
    """It also enforces `--memory-limit`."""

    def __init__(self, pid: int, ready: ReadyVariant, limit_bytes: int | None) -> None:
        self._rss = open_rss_probe(pid, counts_worker=not ready.host.worker_is_client)
        self._gpu = DeviceMemory(ready.card, pid) if ready.card else None
        self._why_no_card = ready.why_no_card
        self._limit = limit_bytes

    def begin_step(self) -> None:
        self._rss.reset()
        if self._gpu:
            self._gpu.reset()

    def poll(self, at_least: int = 0) -> int:
        if self._gpu:
            self._gpu.poll()
        return peak_within(self._rss, self._limit, at_least)

    def end_step(self, allocator: AllocatorPeaks | None, child_peak: int | None = None) -> Memory:
        rss, gpu = self.poll(child_peak or 0), self._gpu
        if gpu:
            gpu.finish_step()
        self._rss.reset()
        return Memory(
            resident=self._rss.poll() or None,
            rss=rss or None,
            device=gpu.device if gpu else None,
            device_growth=gpu.growth if gpu else None,
            gtt=gpu.gtt if gpu else None,
            allocated=allocator.allocated_bytes if allocator else None,
            reserved=allocator.reserved_bytes if allocator else None,
        )

    def notes(self) -> dict[str, str]:
        notes = {
            "rss": self._rss.note,
            "device": self._gpu.note if self._gpu else self._why_no_card,
        }
        return {name: note for name, note in notes.items() if note}


def storable(values: Values, measures: Sequence[Measure]) -> dict[str, float]:
    """Keep the readings of declared measures that are finite, and so can be JSON."""
    read = ((measure.key, values.get(measure.key)) for measure in measures)
    return {key: float(value) for key, value in read if value is not None and abs(value) <= 1e15}


class Probes:
    """One that fails is dropped, and the run goes on."""

    def __init__(
        self, pid: int, ready: ReadyVariant, context: RunContext, emit: Callable[[Event], None]
    ) -> None:
        self._label, self._scrubber, self._emit = ready.label, context.scrubber, emit
        self._specs = {spec.name: spec for spec in context.setup.instruments.probes}
        self._live: dict[str, Probe] = {}
        self._is_reading = False
        for name, spec in self._specs.items():
            with self._guarded(name):
                self._live[name] = resolve_name(spec.probe)(ProbeContext(pid, ready.device))

    @contextmanager
    def reading(self) -> Iterator[dict[str, float]]:
        """The values are filled in when the request has ended."""
        values: dict[str, float] = {}
        self._each(lambda name, probe: probe.begin())
        self._is_reading = True
        try:
            yield values
        finally:
            self._is_reading = False
            self._each(lambda name, p: values.update(storable(p.end(), self._specs[name].measures)))

    def poll(self) -> None:
        if self._is_reading:
            self._each(lambda name, probe: probe.poll())

    def _each(self, do: Callable[[str, Probe], None]) -> None:
        for name, probe in list(self._live.items()):
            with self._guarded(name):
                do(name, probe)

    @contextmanager
    def _guarded(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._live.pop(name, None)
            reason = error if isinstance(error, BenchError) else f"{type(error).__name__}: {error}"
            keys = tuple(measure.key for measure in self._specs[name].measures)
            scrubbed = self._scrubber.log(str(reason))
            self._emit(NoReadings(variant=self._label, keys=keys, reason=scrubbed))
