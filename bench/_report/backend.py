"""The figures of one variant in a run, by role."""

from collections import Counter
from typing import Any

from msgspec import Struct, field

from bench._analysis.cached_answers import CachedAnswers
from bench._analysis.counts import Counts, summarize_counts
from bench._analysis.durations import StockDurations
from bench._analysis.fidelity import FidelitySummary, Grader
from bench._analysis.grouping import VariantLog, unspoken_novel
from bench._analysis.heard import streams
from bench._analysis.latency import Latency, Start, summarize_latency, summarize_starts
from bench._analysis.measures import MeasureFigures
from bench._analysis.memory import MemoryUse, summarize_memory
from bench._analysis.shape_cache import CacheSize, measure_cache
from bench._analysis.stalls import RequestStalls, summarize_stalls
from bench._api.engine import Device, Evidence
from bench._record.data import Role, flattened
from bench._record.events import Failure, Finished
from bench._record.header import Header, Inspection, Status
from bench._record.scenarios import (
    NOVEL,
    REPEAT,
    RESTART_SEEN,
    RESTART_UNSEEN,
    REVISIT,
    SEEN_SHAPE,
)
from bench._record.settings import WORKLOADS, Ceiling
from bench._workloads.standard.figures import Figures, Measured
from bench._workloads.standard.settings import Workload


class Variant(Role, frozen=True):
    """What ran, and on what."""

    backend: str
    options: dict[str, str]
    device: Device | None
    driver: str
    threads: int
    versions: dict[str, str]
    environment: dict[str, str | None]
    artifact: dict[str, str]
    exported_with: dict[str, str]
    takes_text: bool
    """Whether it brings its own model, as a server does."""
    commit: str
    """With `--revisions`, the code that it ran."""
    baseline: str | None
    """With `--revisions`, a new side has the label of its old one."""
    is_apart: bool
    """Whether it is meant to sound unlike the others."""
    model_bytes: int | None


class Restart(Struct, frozen=True):
    start: Start
    seen: Latency
    unseen: Latency


class Times(Role, frozen=True):
    cold: Start
    novel: Latency
    repeat: Latency
    revisit: Latency
    seen_shape: Latency = field(name="seen-shape")
    seen_shape_anchors: Latency
    """The novel samples of the same lengths. They are mostly short, so compare with these."""
    restart: Restart
    request_stalls: RequestStalls | None
    shape_cache: CacheSize | None
    streams: bool
    """Whether its audio for a new sentence came over time, and not at once."""

    def latency(self, scenario: str) -> Latency:
        return {
            NOVEL: self.novel,
            REPEAT: self.repeat,
            REVISIT: self.revisit,
            SEEN_SHAPE: self.seen_shape,
            RESTART_SEEN: self.restart.seen,
            RESTART_UNSEEN: self.restart.unseen,
        }[scenario]


class Runtime(Role, frozen=True):
    """What its runtime was seen to do."""

    evidence: Evidence | None
    runtime_warnings: tuple[str, ...]
    idle_cores: float | None
    counts: dict[str, Counts]
    """By part of the start and by scenario, what the backend did, such as compile graphs."""
    programs: Inspection | None


class Course(Role, frozen=True):
    """How its part of the run went."""

    failure: Failure | None
    failed_requests: dict[str, int]
    """By kind. They have no time, and are in no other figure."""
    skipped: int
    """Planned novel sentences that it did not speak."""
    cached_answers: CachedAnswers | None
    finished: Finished | None
    """When and why a stopping rule ended its part."""
    chosen_after: int | None
    """For the winner of `bench tune`, how many rounds chose it."""


class Backend(Struct, frozen=True):
    status: Status
    reason: str | None
    variant: Variant
    times: Times
    memory: MemoryUse
    fidelity: FidelitySummary
    runtime: Runtime
    course: Course
    own: Figures | None
    """Those that only this run's workload has."""
    measures: dict[str, MeasureFigures] = {}
    """Those of plugins, by key."""

    @property
    def is_old_side(self) -> bool:
        return bool(self.variant.commit and not self.variant.baseline)

    @property
    def gated_figures(self) -> dict[Ceiling, float | None]:
        return {
            "rtf": self.times.novel.rtf,
            "audible": self.times.novel.audible_ms,
            "start": self.times.cold.total_ms,
            "memory": max(self.memory.by_name().values(), default=None),
            **(self.own.gated if self.own else {}),
        }

    @property
    def has_fault(self) -> bool:
        has_failed = self.course.failed_requests or (self.own and self.own.has_fault)
        return bool(self.status != "ok" or has_failed or self.fidelity.grade == "broken")

    def as_json(self, workload: Workload) -> dict[str, Any]:
        """A workload's figures go under its key, which is null in other runs."""
        flat = flattened(self) | {kind.key: None for kind in WORKLOADS if kind.key}
        own = flat.pop("own")
        return flat | {workload.key: own} if own else flat


def summarize_backend(
    log: VariantLog, header: Header, durations: StockDurations, grader: Grader
) -> Backend:
    info, reason, evidence_events = log.info, _reason(log), log.evidence_events

    why_none = "its answers came from a cache" if log.cached_novel else "it was not run"
    why_no_start = "its warm-up came from a cache" if log.has_cached_start else "no start was cold"

    def latency(scenario: str) -> Latency:
        samples = log.by_scenario.get(scenario, {}).values()
        return summarize_latency(samples, header, durations, reason or why_none)

    twinned = {twin.of for round_ in header.plan.rounds for twin in round_.twins}
    anchors = [s for s in log.by_scenario.get(NOVEL, {}).values() if s.sentence in twinned]
    restarts = [p.start_ms() for p in log.processes if p.identity.restart]
    fullest = max(reversed(evidence_events), key=lambda event: event.audited, default=None)
    unscored = "--fidelity none was given" if header.settings.checks.fidelity == "none" else None
    if log.cached_novel and not unscored:
        unscored = why_none
    outside = None
    if info.device and not info.host.is_started_by_run:
        outside = "; ".join(filter(None, ["bench did not start the server", info.device.remedy]))
    fidelity = grader.summarize(log, reason or unscored or "none of its audio was checked")
    return Backend(
        status=log.status,
        reason=reason,
        variant=Variant(
            backend=info.choice.backend,
            options=info.choice.options,
            device=info.device,
            driver=info.driver,
            threads=info.threads,
            versions=info.versions | (fullest.evidence.versions if fullest else {}),
            environment=info.environment,
            artifact=info.artifact,
            exported_with=info.exported_with,
            takes_text=info.takes_text,
            commit=info.commit,
            baseline=info.baseline,
            is_apart=header.is_apart(info.label),
            model_bytes=info.model_bytes,
        ),
        times=Times(
            cold=summarize_starts(log.cold_starts().values(), reason or outside or why_no_start),
            novel=latency(NOVEL),
            repeat=latency(REPEAT),
            revisit=latency(REVISIT),
            seen_shape=latency(SEEN_SHAPE),
            seen_shape_anchors=summarize_latency(
                anchors, header, durations, reason or "there are none"
            ),
            restart=Restart(
                summarize_starts(list(filter(None, restarts)), reason or "it was not run"),
                latency(RESTART_SEEN),
                latency(RESTART_UNSEEN),
            ),
            request_stalls=summarize_stalls(log),
            shape_cache=measure_cache(log, header),
            streams=streams(log),
        ),
        memory=summarize_memory(log, reason or outside or "there was no reading"),
        fidelity=fidelity,
        runtime=Runtime(
            evidence=fullest.evidence if fullest else None,
            runtime_warnings=tuple(dict.fromkeys(w for t in evidence_events for w in t.warnings)),
            idle_cores=max((idle.cores for idle in log.idles), default=None),
            counts=summarize_counts(log),
            programs=header.inspections.get(info.label),
        ),
        course=Course(
            failure=log.failure,
            failed_requests=dict(Counter(miss.kind for miss in log.misses)),
            skipped=unspoken_novel(header, log),
            cached_answers=log.cached_answers,
            finished=log.finished,
            chosen_after=log.chosen_after,
        ),
        own=header.settings.workload.analysis().figures(
            Measured(log, header, durations, fidelity, reason or "it was not run")
        ),
    )


def _reason(log: VariantLog) -> str | None:
    if log.failure:
        return log.failure.reason
    if log.status == "failed" and log.misses:
        return f"No new sentence was answered. {log.misses[-1].reason}"
    if log.status == "failed" and log.info.unavailable is None:
        return log.skips[0].reason if log.skips else "The run ended before it was measured."
    return log.info.unavailable
