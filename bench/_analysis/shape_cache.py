"""How many shapes a backend's cache holds, from the requests of `--shape-cache`."""

import statistics
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from bench._analysis.grouping import VariantLog
from bench._record.data import Count, NonNegative
from bench._record.events import Sample
from bench._record.header import Header
from bench._record.scenarios import PROBE_NEW, PROBE_REPEAT, PROBE_REVISIT, REVISIT, SEEN_SHAPE

_LEAST_COST = 1.1
"""A new shape must cost this many times a repeat, for one request to tell a hit from a miss."""
_TOO_CHEAP = "a new shape cost it under 10% more than a repeat"
_TEXT_CACHE = 1.5


class CacheSize(Struct, frozen=True):
    tried: Count
    """How many shapes there was time for."""
    seconds: NonNegative
    could_try_more: bool
    """Whether a run with more time could tell more."""
    at_least: Count | None = None
    at_most: Count | None = None
    """Null if it forgot none."""
    reason: str | None = None
    """Why both are null."""


class _Probe(NamedTuple):
    distance: int
    new_ms: float
    revisit_ms: float
    repeat_ms: float

    @property
    def is_miss(self) -> bool:
        return self.revisit_ms > (self.new_ms + self.repeat_ms) / 2


def measure_cache(log: VariantLog, header: Header) -> CacheSize | None:
    """Return None if the run did not try."""
    samples = max((process.shape_probe for process in log.processes), key=len, default=[])
    if not samples:
        return None
    tried = sum(sample.scenario == PROBE_NEW for sample in samples)
    seconds, plan = header.settings.amount.shape_cache_s or 0, header.plan
    size = CacheSize(tried, seconds, plan.has_more_shapes or tried < len(plan.shape_probe))
    probes = list(_probes(samples))
    if len(probes) < 3:
        return replace(size, reason="too few shapes were tried")
    if statistics.median(probe.new_ms / probe.repeat_ms for probe in probes) < _LEAST_COST:
        return CacheSize(tried, seconds, False, reason=_TOO_CHEAP)
    if _caches_text(log, header):
        return CacheSize(tried, seconds, False, reason="its cache of text answers each revisit")

    def misfits(cut: int) -> int:
        return sum(probe.is_miss != (place >= cut) for place, probe in enumerate(probes))

    # Hits come before the cut and misses after it. One slow request must not pass for a limit.
    hits = min(range(len(probes) + 1), key=misfits)
    at_least = probes[hits - 1].distance + 1 if hits else 1
    if len(probes) - hits < 2:
        return replace(size, at_least=at_least)
    return CacheSize(tried, seconds, False, at_least, max(at_least, probes[hits].distance))


def _probes(samples: Sequence[Sample]) -> Iterator[_Probe]:
    places = {(sample.scenario, sample.sentence): place for place, sample in enumerate(samples)}
    for sample in (sample for sample in samples if sample.scenario == PROBE_REVISIT):
        new, revisit, repeat = (
            places.get((scenario, sample.sentence))
            for scenario in (PROBE_NEW, PROBE_REVISIT, PROBE_REPEAT)
        )
        if new is not None and revisit is not None and repeat is not None:
            between = {other.output_length for other in samples[new:revisit]}
            yield _Probe(len(between) - 1, samples[new].ms, sample.ms, samples[repeat].ms)


def _caches_text(log: VariantLog, header: Header) -> bool:
    """Whether old text is much quicker than new text of the same shape."""
    twins, revisits = (log.by_scenario.get(name, {}) for name in (SEEN_SHAPE, REVISIT))
    ratios = [
        twins[index, twin.sentence].ms / revisits[index, twin.of].ms
        for index, round_ in enumerate(header.plan.rounds)
        for twin in round_.twins
        if (index, twin.sentence) in twins and (index, twin.of) in revisits
    ]
    return bool(ratios) and statistics.median(ratios) > _TEXT_CACHE
