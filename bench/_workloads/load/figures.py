"""What listeners heard at each level of load, and the most that a variant can serve."""

import itertools
import statistics
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from bench._analysis.fidelity import FidelityFigures
from bench._analysis.grouping import VariantLog
from bench._analysis.notes import Kind, Note
from bench._api.attainment import WANTED_SHARE, least_share
from bench._api.hosts import Host
from bench._api.output import GRADES, Grade
from bench._record.events import Level, Outline
from bench._record.header import Header
from bench._record.scenarios import LOAD
from bench._record.settings import Settings
from bench._workloads.load.capacity import Bracket, bottleneck, is_met, lag_ms
from bench._workloads.load.settings import Load
from bench._workloads.standard.figures import Analysis, Figures, Measured

_Usual = Mapping[Outline, float]
"""The seconds that count in place of each runaway's."""


class LevelFigures(Struct, frozen=True):
    """Where a level was confirmed, its times are the confirmation's, which no search picked."""

    listeners: int | None
    rate: float | None
    n: int
    failed: int
    failures: dict[str, int]
    """By kind. "unanswered" were still waiting when the level had drained."""
    is_abandoned: bool
    generator_lag_ms: float | None
    """At the 99th percentile. This and the next are null if the model runs in the worker."""
    generator_cores: float | None
    stale_texts: int
    graded: int
    grade: Grade | None
    peak_rss_bytes: int | None
    peak_device_bytes: int | None
    met_share: float | None = None
    least_met_share: float | None = None
    """What `n` requests show, at one-sided 95% confidence."""
    audible_median_ms: float | None = None
    audible_p95_ms: float | None = None
    stall_ms: float | None = None
    stall_p95_ms: float | None = None
    stalled_share: float | None = None
    """Times and stalls are of the requests that were answered. `stall_ms` is their mean."""
    audio_s_per_s: float | None = None
    reason: str | None = None
    """Why figures are null."""
    is_reworded: bool = False

    @property
    def is_served(self) -> bool:
        return (self.met_share or 0) >= WANTED_SHARE and self.grade != "broken"


class LoadFigures(Figures, frozen=True):
    capacity: int | None
    """None if it was not sought, or the search did not end."""
    levels: list[LevelFigures]
    may_be_higher: bool = False
    """Whether the generator, and not the backend, ended the search."""
    first_failure: str = ""
    ran_out_of_text: bool = False

    @property
    def grades_against_itself(self) -> bool:
        return any(level.graded for level in self.levels)

    @property
    def has_fault(self) -> bool:
        return bool(self.first_failure)

    @property
    def highest_met(self) -> LevelFigures | None:
        """The highest level that met the limits, below any that did not."""
        if self.capacity is not None:
            return next((each for each in self.levels if each.listeners == self.capacity), None)
        met = list(itertools.takewhile(lambda level: level.is_served, self.levels))
        return met[-1] if met else None


class LoadAnalysis(Analysis):
    def figures(self, of: Measured) -> Figures | None:
        return summarize_load(of.log, of.header.settings, of.fidelity)

    expects_new_shapes = False

    def interruption(self, header: Header, measured: Sequence[VariantLog]) -> Note:
        return Note(Kind.INTERRUPTED, test="load test")


def summarize_load(
    log: VariantLog, settings: Settings, fidelity: FidelityFigures
) -> LoadFigures | None:
    """A variant that died under load still has its lower levels."""
    if not log.levels:
        return None
    load = settings.workload_as(Load)
    by_load: dict[float, list[Level]] = defaultdict(list)
    for level in log.levels:
        by_load[level.listeners or level.rate or 0].append(level)
    usual_s = {f.output.outline: f.usual_s for f in log.faults if f.kind == "runaway"}
    levels = [_level(by_load[each], load, log.info.host, usual_s) for each in sorted(by_load)]
    # Under load an output is held only against the backend's own, which may be as broken.
    is_always_broken = fidelity.grade == "broken" and fidelity.worst_scenario != LOAD
    if is_always_broken:
        levels = [replace(level, grade="broken") for level in levels]
    failure = next((level.first_failure for level in log.levels if level.first_failure), "")
    found = Bracket.of(log.levels, load, log.info.host)
    if not load.is_search or found.next_step() or found.unmeasured == 1:
        ran_out = any(level.is_stale for level in log.levels)
        return LoadFigures(None, levels, first_failure=failure, ran_out_of_text=ran_out)
    if is_always_broken:
        return LoadFigures(0, levels, first_failure=failure)
    return LoadFigures(found.met, levels, found.missed != found.met + 1, failure)


def _level(plays: Sequence[Level], load: Load, host: Host, usual_s: _Usual) -> LevelFigures:
    plays = [level for level in plays if not level.is_stale] or plays
    last = plays[-1]
    requests = last.requests
    failures = Counter(request.failure for request in requests if request.failure)
    grades = [fidelity.grade for level in plays for fidelity in level.graded.values()]
    is_client = host.worker_is_client
    counted = LevelFigures(
        listeners=last.listeners,
        rate=last.rate,
        n=len(requests),
        failed=failures.total(),
        failures=dict(failures),
        is_abandoned=last.is_abandoned,
        is_reworded=last.is_reworded,
        generator_lag_ms=lag_ms(last) if is_client else None,
        generator_cores=last.worker_cores if is_client else None,
        stale_texts=sum(request.is_stale for level in plays for request in level.requests),
        graded=len(grades),
        grade=max(grades, key=GRADES.index, default=None),
        peak_rss_bytes=max(level.memory.rss or 0 for level in plays) or None,
        peak_device_bytes=max(level.memory.device or 0 for level in plays) or None,
    )
    if last.is_stale:
        reason = "the new text ran out"
        return replace(counted, reason=reason, peak_rss_bytes=None, peak_device_bytes=None)
    if why := bottleneck(last, load, host):
        return replace(counted, reason=f"the load generator was the bottleneck: {why}")
    if not requests:
        return replace(counted, reason="no request was due in so short a time")
    met = sum(is_met(request, load) for request in requests)
    counted = replace(
        counted,
        met_share=met / len(requests),
        least_met_share=least_share(met, len(requests)),
        audio_s_per_s=_throughput(last, usual_s),
    )
    heard = [request.playback for request in requests if request.failure is None]
    audible = sorted(each.audible_ms for each in heard if each.audible_ms is not None)
    if not audible:
        return replace(counted, reason="nothing audible was answered")
    stalls = sorted(each.stall_ms for each in heard)
    return replace(
        counted,
        audible_median_ms=statistics.median(audible),
        audible_p95_ms=_p95(audible),
        stall_ms=statistics.fmean(stalls),
        stall_p95_ms=_p95(stalls),
        stalled_share=sum(stall > 0 for stall in stalls) / len(stalls),
    )


def _throughput(level: Level, usual_s: _Usual) -> float:
    """Seconds of speech each second, up to the last answer, and no more than listeners consume.

    Listeners join one by one and leave one by one, so each counts only while it waits or listens.
    """
    requests = level.requests
    span_s = max(level.seconds, 1e-3, *(r.due_s + r.ms / 1000 for r in requests))
    if level.listeners:
        present_s = sum(max(r.ms, r.playback.end_ms) for r in requests) / 1000
        span_s = max(span_s, present_s / level.listeners)
    spoken = (usual_s.get(r.outline, r.audio_s) if r.outline else r.audio_s for r in requests)
    return sum(spoken) / span_s


def _p95(ordered: Sequence[float]) -> float:
    """The least value that 95% do not exceed, as the limits are read."""
    return ordered[-1 - len(ordered) // 20]
