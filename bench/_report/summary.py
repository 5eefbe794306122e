"""Every figure of one run. As JSON, this is `bench report --format json`."""

from collections import Counter

from msgspec import Struct, field
from msgspec.structs import replace

from bench._analysis.cached_answers import CachedAnswers
from bench._analysis.comparison import with_baselines
from bench._analysis.counts import Counts, summarize_counts
from bench._analysis.crossover import Crossover, find_crossover
from bench._analysis.durations import StockDurations
from bench._analysis.fidelity import FidelitySummary, Grader
from bench._analysis.grouping import VariantLog, group, unspoken_novel
from bench._analysis.heard import streams
from bench._analysis.latency import Latency, Start, summarize_latency, summarize_starts
from bench._analysis.measures import MeasureFigures, summarize_measures
from bench._analysis.memory import MemoryUse, summarize_memory
from bench._analysis.notes import Note
from bench._analysis.record_notes import record_notes
from bench._analysis.shape_cache import CacheSize, measure_cache
from bench._analysis.stalls import RequestStalls, summarize_stalls
from bench._analysis.stats.ratio import DIFFERENT
from bench._api.engine import Device, Evidence
from bench._api.measures import Measure
from bench._api.model import Weights
from bench._digest.digesting import make_digest
from bench._judge.judgement import Comparison, Judgement
from bench._judge.traffic import Traffic
from bench._record.events import Failure, Finished
from bench._record.header import Header, Inspection, Machine, Status
from bench._record.record import Record
from bench._record.scenarios import (
    COMPARED,
    NOVEL,
    REPEAT,
    RESTART_SEEN,
    RESTART_UNSEEN,
    REVISIT,
    SEEN_SHAPE,
)
from bench._record.settings import Settings
from bench._suggest import unknown
from bench._workloads.load.figures import LoadFigures, summarize_load
from bench._workloads.soak.figures import SoakFigures


class Restart(Struct, frozen=True):
    start: Start
    seen: Latency
    unseen: Latency


class Backend(Struct, frozen=True):
    status: Status
    reason: str | None
    backend: str
    options: dict[str, str]
    cold: Start
    novel: Latency
    repeat: Latency
    revisit: Latency
    seen_shape: Latency = field(name="seen-shape")
    seen_shape_anchors: Latency
    """The novel samples of the same lengths. They are mostly short, so compare with these."""
    restart: Restart
    memory: MemoryUse
    fidelity: FidelitySummary
    request_stalls: RequestStalls | None
    cached_answers: CachedAnswers | None
    skipped: int
    """Planned novel sentences that it did not speak."""
    device: Device | None
    driver: str
    threads: int
    versions: dict[str, str]
    environment: dict[str, str | None]
    artifact: dict[str, str]
    evidence: Evidence | None
    runtime_warnings: tuple[str, ...]
    idle_cores: float | None
    failure: Failure | None
    counts: dict[str, Counts]
    """By part of the start and by scenario, what the backend did, such as compile graphs."""
    programs: Inspection | None
    failed_requests: dict[str, int]
    """By kind. They have no time, and are in no other figure."""
    exported_with: dict[str, str]
    replay: Latency | None = None
    """All of a replayed log's requests together."""
    soak: SoakFigures | None = None
    shape_cache: CacheSize | None = None
    load: LoadFigures | None = None
    measures: dict[str, MeasureFigures] = {}
    """Those of plugins, by key."""
    commit: str = ""
    """With `--revisions`, the code that it ran."""
    baseline: str | None = None
    """With `--revisions`, a new side has the label of its old one."""
    streams: bool = False
    """Whether its audio for a new sentence came over time, and not at once."""
    finished: Finished | None = None
    """When and why a stopping rule ended its part."""
    chosen_after: int | None = None
    """For the winner of `bench tune`, how many rounds chose it."""
    takes_text: bool = False
    """Whether it brings its own model, as a server does."""

    @property
    def has_fault(self) -> bool:
        """An old revision's audio may be broken: that is what a fix looks like."""
        is_old_side = self.commit and not self.baseline
        is_broken = self.fidelity.grade == "broken" and not is_old_side
        has_failed = self.failed_requests or (self.load and self.load.first_failure)
        return bool(self.status != "ok" or has_failed or is_broken)

    def latency(self, scenario: str) -> Latency:
        return {
            NOVEL: self.novel,
            REPEAT: self.repeat,
            REVISIT: self.revisit,
            SEEN_SHAPE: self.seen_shape,
            RESTART_SEEN: self.restart.seen,
            RESTART_UNSEEN: self.restart.unseen,
        }[scenario]


class Summary(Struct, frozen=True):
    weights: Weights | None
    """First, so that "synthetic" or "random" is at the top here too."""
    model: str
    run_id: str
    started: str
    tool_version: str
    complete: bool
    edited: bool
    baseline: str | None
    min_effect: float
    backends: dict[str, Backend]
    judgement: Judgement
    record_notes: list[Note]
    """A report adds those that follow from the figures."""
    machine: Machine
    settings: Settings
    text_methods: tuple[str, ...]
    preparation_ms: dict[str, float]
    texts: dict[str, str]
    """The text of each sentence named above, where the record has it."""
    sampled: bool = False
    measures: tuple[Measure, ...] = ()
    crossovers: dict[str, Crossover] = {}

    @property
    def graded(self) -> str:
        """What a grade is of. A sampled model's is of its logits, and it may make no audio."""
        return "output" if self.sampled else "audio"

    def quoted(self, sentence: str | None) -> str:
        text = self.texts.get(sentence or "")
        if text is None:
            return f"sentence {sentence}"
        return f"“{text if len(text) <= 50 else text[:49] + '…'}”"

    @property
    def streams(self) -> bool:
        return any(backend.streams for backend in self.backends.values())

    @property
    def has_fault(self) -> bool:
        return any(backend.has_fault for backend in self.backends.values())

    @property
    def is_spoilt_by_a_cache(self) -> bool:
        """Whether the cached answers leave nothing to compare, or a lone backend no time."""
        measured = [backend for backend in self.backends.values() if backend.status == "ok"]
        has_pairs = any(comparison.scenario == NOVEL for comparison in self.comparisons)
        has_result = has_pairs if measured[1:] else any(backend.novel.n for backend in measured)
        return not has_result and any(backend.cached_answers for backend in measured)

    @property
    def names_a_winner(self) -> bool:
        """Whether its finding says that anything is faster than anything."""
        judgement = self.judgement
        return bool(self.crossovers or judgement.heard_otherwise) or any(
            c.mean_verdict in DIFFERENT or c.usual or judgement.otherwise_on_repeats(c.backend)
            for c in judgement.best_rivals
        )

    @property
    def has_soak(self) -> bool:
        """Also without a baseline: a backend that died of its leak has its curve."""
        return any(backend.soak for backend in self.backends.values())

    @property
    def comparisons(self) -> list[Comparison]:
        return [c for c in self.judgement.comparisons.values() if c.scenario in COMPARED]

    def comparison(self, label: str, scenario: str) -> Comparison | None:
        return self.judgement.comparisons.get((label, scenario))


def summarize(
    record: Record,
    min_effect: float | None = None,
    baseline: str | None = None,
    limits: tuple[float | None, float | None] = (None, None),
) -> Summary:
    """`limits` replace the record's own for `--fail-slower` and `--fail-memory`."""
    header, logs = record.header, group(record)
    min_effect = header.settings.thresholds.min_effect if min_effect is None else min_effect
    durations = StockDurations(header, logs)
    grader = Grader(record, logs, durations)
    backends = {log.label: _backend(log, header, durations, grader) for log in logs}
    measured = _led_by(baseline, [log for log in logs if log.status == "ok"])
    pairs = with_baselines(measured, baseline)
    if any(below.label != (log.baseline or logs[0].label) for below, log in pairs):
        # The planned baselines do not hold, and audio was held against them alone.
        backends = {
            label: replace(
                backend, baseline=None, fidelity=replace(backend.fidelity, baseline=None)
            )
            for label, backend in backends.items()
        }
    for label, figures in summarize_measures(header, measured, min_effect, baseline).items():
        backends[label] = replace(backends[label], measures=figures)
    by_label = {log.label: log for log in logs}
    named = {b.fidelity.worst_sentence for b in backends.values()}
    named |= {log.failure.sentence for log in logs if log.failure}
    own = (header.settings.thresholds.fail_slower, header.settings.thresholds.fail_memory)
    slower, memory = (b if a is None else a for a, b in zip(limits, own, strict=True))
    run = make_digest(record, logs, baseline)
    judgement = Judgement(run, Traffic(min_effect=min_effect), slower, memory, baseline)
    crossovers = {
        c.backend: find_crossover(header, by_label[c.baseline], by_label[c.backend], min_effect)
        for c in judgement.best_rivals
    }
    return Summary(
        weights=header.weights,
        model=header.settings.model,
        run_id=header.run_id,
        started=header.started,
        tool_version=header.tool_version,
        complete=record.complete,
        edited=record.edited,
        baseline=measured[0].label if measured else None,
        min_effect=min_effect,
        backends=backends,
        judgement=judgement,
        record_notes=list(record_notes(record, logs, has_chosen_baseline=baseline is not None)),
        machine=header.machine,
        settings=header.settings,
        text_methods=header.text_methods,
        preparation_ms=header.preparation_ms,
        texts={name: s.text for name, s in header.sentences.items() if name in named and s.text},
        sampled=header.sampled,
        measures=header.measures,
        crossovers={label: found for label, found in crossovers.items() if found},
    )


def _led_by(baseline: str | None, measured: list[VariantLog]) -> list[VariantLog]:
    if baseline is not None and baseline not in (labels := [log.label for log in measured]):
        raise unknown("measured backend", baseline, labels)
    return sorted(measured, key=lambda log: log.label != baseline)


def _backend(log: VariantLog, header: Header, durations: StockDurations, grader: Grader) -> Backend:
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
    if info.takes_text and not unscored:
        unscored = why_none if log.cached_novel else "it is what the others are held against"
    outside = None
    if info.device and not info.host.is_started_by_run:
        outside = "; ".join(filter(None, ["bench did not start the server", info.device.remedy]))
    fidelity = grader.summarize(log, reason or unscored or "no output was held against a reference")
    return Backend(
        status=log.status,
        reason=reason,
        backend=info.choice.backend,
        options=info.choice.options,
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
        memory=summarize_memory(log, reason or outside or "there was no reading"),
        fidelity=fidelity,
        load=summarize_load(log, header.settings, fidelity),
        request_stalls=summarize_stalls(log),
        cached_answers=log.cached_answers,
        skipped=unspoken_novel(header, log),
        device=info.device,
        driver=info.driver,
        threads=info.threads,
        versions=info.versions | (fullest.evidence.versions if fullest else {}),
        environment=info.environment,
        artifact=info.artifact,
        evidence=fullest.evidence if fullest else None,
        runtime_warnings=tuple(dict.fromkeys(w for t in evidence_events for w in t.warnings)),
        idle_cores=max((idle.cores for idle in log.idles), default=None),
        failure=log.failure,
        counts=summarize_counts(log),
        programs=header.inspections.get(info.label),
        failed_requests=dict(Counter(miss.kind for miss in log.misses)),
        exported_with=info.exported_with,
        shape_cache=measure_cache(log, header),
        commit=info.commit,
        baseline=info.baseline,
        streams=streams(log),
        takes_text=info.takes_text,
        finished=log.finished,
        chosen_after=log.chosen_after,
        **header.settings.workload.analysis().figures(
            log, header, durations, reason or "it was not run"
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
