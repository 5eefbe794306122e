"""Sorts a record's events by variant."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from bench._analysis.cached_answers import Cached, CachedAnswers, find_cached
from bench._analysis.faults import Fault, Heard, can_be_checked, find_faults, is_speech, outputs_of
from bench._analysis.stats.error_rate import ALPHA, at_early_look, at_last_look
from bench._record.events import (
    Chosen,
    Clip,
    Event,
    EvidenceEvent,
    Failure,
    Feeding,
    Finished,
    Idle,
    Level,
    Miss,
    NoReadings,
    Phase,
    Process,
    Readings,
    Recheck,
    Sample,
    Score,
    Skip,
    Waste,
)
from bench._record.header import Header, Status, StoppingRule, VariantInfo
from bench._record.record import Record
from bench._record.scenarios import COLD_PARTS, FIRST, NOVEL, SHAPE_PROBE

_E = TypeVar("_E", bound=Event)


@dataclass
class ProcessLog:
    identity: Process
    phases: list[Phase] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    shape_probe: list[Sample] = field(default_factory=list)
    """Kept out of other figures: how many there are depends on the backend's pace."""
    misses: list[Miss] = field(default_factory=list)
    evidence_events: list[EvidenceEvent] = field(default_factory=list)

    def start_ms(self) -> dict[str, float] | None:
        """Return each part of the start, if the process got through all of them."""
        if not self.evidence_events or any(miss.scenario in COLD_PARTS for miss in self.misses):
            return None
        parts = dict.fromkeys(COLD_PARTS, 0.0)
        for phase in self.phases:
            parts[phase.name] += phase.ms
        for sample in self.samples:
            if sample.scenario in parts:
                parts[sample.scenario] += sample.ms
        return parts if all(parts.values()) else None

    @property
    def is_cold(self) -> bool:
        return self.identity.caches != "inherited"


@dataclass
class VariantLog:
    info: VariantInfo
    processes: list[ProcessLog] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)
    readings: list[Readings | NoReadings] = field(default_factory=list)
    clips: list[Clip] = field(default_factory=list)
    levels: list[Level] = field(default_factory=list)
    idles: list[Idle] = field(default_factory=list)
    skips: list[Skip] = field(default_factory=list)
    others: list[Event] = field(default_factory=list)
    """Its processes' events that only one workload reads."""
    failure: Failure | None = None
    finished: Finished | None = None
    chosen_after: int | None = None
    """For the winner of a search, how many rounds chose it. They flatter it, and so are left out
    of its ratios."""
    alpha: float = ALPHA
    """What the run's stopping rule leaves for this variant's intervals."""
    by_scenario: dict[str, dict[tuple[int, str], Sample]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    """By scenario, then by round and sentence. A replay's later visits add their number. It lacks
    the sentences that were `cached`."""
    cached: Cached = field(default_factory=Cached)
    outputs: list[Heard] = field(default_factory=list)
    """Those that have an outline."""
    faults: list[Fault] = field(default_factory=list)
    speaks: bool = False
    """Whether its outputs are speech, and so were checked on their own."""

    def all(self, kind: type[_E]) -> list[_E]:
        return [event for event in self.others if isinstance(event, kind)]

    @property
    def label(self) -> str:
        return self.info.label

    @property
    def commit(self) -> str:
        return self.info.commit

    @property
    def baseline(self) -> str | None:
        return self.info.baseline

    @property
    def evidence_events(self) -> list[EvidenceEvent]:
        return [event for process in self.processes for event in process.evidence_events]

    @property
    def samples(self) -> list[Sample]:
        return [sample for process in self.processes for sample in process.samples]

    @property
    def misses(self) -> list[Miss]:
        return [miss for process in self.processes for miss in process.misses]

    @property
    def status(self) -> Status:
        if self.info.unavailable is not None:
            return self.info.unavailable_as
        if self.failure:
            return self.failure.status
        has_spoken = self.by_scenario.get(NOVEL) or self.cached_novel
        return "ok" if self.evidence_events and has_spoken else "failed"

    @property
    def cached_novel(self) -> set[str]:
        samples = self.samples if self.cached.sentences else ()
        return {s.sentence for s in samples if s.scenario == NOVEL} & self.cached.sentences

    @property
    def cached_answers(self) -> CachedAnswers | None:
        """Where no probe ran, what was sent before may or may not have come from a cache."""
        hits, novel = self.cached_novel, self.by_scenario.get(NOVEL, ())
        sent_before = {*hits, *(name for _, name in novel)}.intersection(self.info.sent_before)
        if hits or (sent_before and not self.cached.was_probed):
            return CachedAnswers(len(sent_before), len(hits), self.cached.shared_with)
        return None

    @property
    def has_cached_start(self) -> bool:
        samples = self.samples if self.cached.sentences else ()
        return any(s.scenario == FIRST and s.sentence in self.cached.sentences for s in samples)

    def fair(self, by_round: Mapping[tuple[int, str], float]) -> dict[tuple[int, str], float]:
        """Leave out the rounds that chose it, if any followed them."""
        later = {key: v for key, v in by_round.items() if key[0] >= (self.chosen_after or 0)}
        return later or dict(by_round)

    def cold_starts(self) -> dict[int, dict[str, float]]:
        """By round. A resumed round has two; the first counts, as it ran beside its rivals'."""
        starts = ((p.identity.round, p.start_ms()) for p in reversed(self.processes) if p.is_cold)
        return {} if self.has_cached_start else {round_: parts for round_, parts in starts if parts}


def group(record: Record) -> list[VariantLog]:
    cached = defaultdict(Cached, find_cached(record))
    variants = {v.label: VariantLog(v, cached=cached[v.label]) for v in record.header.variants}
    # A cached answer may be another variant's or an older version's, so its likeness shows nothing.
    unheard = {name for each in cached.values() for name in each.sentences}
    processes: dict[int, ProcessLog] = {}
    for event in record.events:
        match event:
            case Sample() if event.scenario in SHAPE_PROBE:
                processes[event.process].shape_probe.append(event)
            case Sample():
                process = processes[event.process]
                process.samples.append(event)
                log = variants[process.identity.variant]
                name = f"{event.sentence}+{event.visit}" if event.visit else event.sentence
                if event.sentence not in log.cached.sentences:
                    log.by_scenario[event.scenario][process.identity.round, name] = event
            case Miss():
                processes[event.process].misses.append(event)
            case Process():
                processes[event.id] = ProcessLog(event)
                variants[event.variant].processes.append(processes[event.id])
            case Phase():
                processes[event.process].phases.append(event)
            case EvidenceEvent():
                processes[event.process].evidence_events.append(event)
            case Level():
                variants[processes[event.process].identity.variant].levels.append(event)
            case Feeding() | Waste() | Recheck():
                variants[processes[event.process].identity.variant].others.append(event)
            case Idle():
                variants[processes[event.process].identity.variant].idles.append(event)
            case Skip():
                variants[processes[event.process].identity.variant].skips.append(event)
            case Score() if event.sentence not in unheard or event.fidelity.grade != "matches":
                variants[event.variant].scores.append(event)
            case Clip() if event.variant is not None:
                variants[event.variant].clips.append(event)
            case Readings() | NoReadings():
                variants[event.variant].readings.append(event)
            case Failure():
                variants[event.variant].failure = event
            case Finished():
                variants[event.variant].finished = event
            case Chosen():
                variants[event.variant].chosen_after = event.rounds
    for log in variants.values():
        log.outputs = outputs_of(log.samples, log.levels)
        if can_be_checked(log.info, record.header) and is_speech(log.outputs):
            log.speaks, log.faults = True, find_faults(log.outputs, record.header, log.info)
    if rule := record.header.plan.stopping:
        for log in variants.values():
            log.alpha = _alpha(rule, log, record.header)
    # Whatever ran in place of the named backend, its figures are not that backend's.
    return [
        VariantLog(log.info, failure=log.failure) if log.status == "fallback" else log
        for log in variants.values()
    ]


def planned_novel(header: Header, log: VariantLog | None = None) -> int:
    rounds = header.plan.rounds[: log.finished.rounds if log and log.finished else None]
    return sum(len(round_.novel) for round_ in rounds)


def unspoken_novel(header: Header, log: VariantLog) -> int:
    spoken = len(log.by_scenario.get(NOVEL, ())) + len(log.cached_novel)
    return max(0, planned_novel(header, log) - spoken)


def _alpha(rule: StoppingRule, log: VariantLog, header: Header) -> float:
    if header.baseline_of(log.label) == log.label:
        return ALPHA  # It plays for as long as its rivals do, so their looks are what counts.
    if log.chosen_after:
        return ALPHA
    if log.finished and log.finished.reason in ("decided", "slower"):
        return at_early_look(rule, log.finished.rounds)
    return at_last_look(rule, len({index for index, _ in log.by_scenario.get(NOVEL, ())}))
