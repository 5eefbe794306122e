"""Runs plugins' probes around each request. One that fails is dropped, and the run goes on."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pkgutil import resolve_name

from bench._api.errors import BenchError
from bench._api.measures import Measure, Probe, ProbeContext, Values
from bench._record.events import Event, NoReadings
from bench._runner.measure.context import ReadyVariant, RunContext


def storable(values: Values, measures: Sequence[Measure]) -> dict[str, float]:
    """Keep the readings of declared measures that are finite, and so can be JSON."""
    read = ((measure.key, values.get(measure.key)) for measure in measures)
    return {key: float(value) for key, value in read if value is not None and abs(value) <= 1e15}


class Probes:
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
