"""Finds what a reader must know of a record's events before trusting its figures."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from bench._analysis.clips import USUAL_PACE, Clicks, in_words
from bench._analysis.comparison import times
from bench._analysis.grouping import VariantLog
from bench._analysis.heard import streams
from bench._analysis.lists import counted, tallied
from bench._analysis.notes import ROW, Kind, Note
from bench._analysis.voices import varies
from bench._record.events import Alternation, Conditions, Omitted, Resumed, Stopped
from bench._record.header import Header
from bench._record.record import Record
from bench._record.scenarios import NOVEL, REPEAT, RESTART, REVISIT, SEEN_SHAPE

_FOREIGN_SHARE = 0.1
_STOLEN_SHARE = 0.03
_JITTER = 0.15
_BUSY_GPU_PERCENT = 20
"""A round waits until the load is below this, so less may be the run's own, fading."""


def record_notes(
    record: Record, logs: Sequence[VariantLog], *, has_chosen_baseline: bool
) -> Iterator[Note]:
    header, measured = record.header, [log for log in logs if log.status == "ok"]
    yield from _ending(record, measured)
    yield from _method(record, measured)
    yield from (Note(Kind.PREPARATION, text=text) for text in header.notes)
    if not measured:
        return
    if not (has_chosen_baseline or measured[0] is logs[0] or measured[0].commit):
        yield Note(Kind.STAND_IN_BASELINE, logs[0].label, baseline=measured[0].label)
    yield from disturbances(record, logs)
    yield from _missing_scenarios(header)
    yield from _own_models(header, measured)
    yield from _servers(measured)
    clicks = Clicks(record)
    for log in measured:
        yield from (*_requests(log), *_lengths(header, log), *_setup(log), *_clips(log, clicks))


def disturbances(record: Record, logs: Sequence[VariantLog]) -> list[Note]:
    """Return what, from outside the run, may have changed its times."""
    return [*_neighbours(record), *_jitter(logs), *_cached_answers(logs)]


def _neighbours(record: Record) -> Iterator[Note]:
    machine, rounds = record.header.machine, record.all(Conditions)
    if seconds := sum(conditions.seconds for conditions in rounds):
        foreign = sum(c.foreign_cores * c.seconds for c in rounds) / seconds
        stolen = sum(c.stolen_cores * c.seconds for c in rounds) / seconds
        if foreign > _FOREIGN_SHARE * machine.cores:
            yield Note(Kind.BUSY_CPU, cores=foreign)
        if stolen > _STOLEN_SHARE * machine.cores:
            yield Note(Kind.STOLEN_CPU, cores=stolen)
    users = max((conditions.gpu_processes or 0 for conditions in rounds), default=0)
    busy = max((conditions.gpu_percent or 0 for conditions in rounds), default=0)
    if users or busy >= _BUSY_GPU_PERCENT:
        # In a container the driver shows their load, but not the processes.
        seen = f"which kept it up to {busy:.0f}% busy"
        yield Note(Kind.BUSY_GPU, seen=f"{users} of them, {seen}" if users else seen)
    if machine.cpu_quota and machine.cpu_quota < machine.logical_cpus:
        yield Note(Kind.CPU_QUOTA, cores=machine.cpu_quota)


def _jitter(logs: Sequence[VariantLog]) -> Iterator[Note]:
    """A repeat and a revisit do the same work, so their scatter is the machine's."""
    spreads = []
    for log in logs:
        repeats, revisits = times(log, REPEAT), times(log, REVISIT)
        ratios = [math.log(ms / repeats[key]) for key, ms in revisits.items() if key in repeats]
        if len(ratios) >= 6:
            spreads.append(statistics.pstdev(ratios))
    if spreads and min(spreads) > _JITTER:
        yield Note(Kind.JITTER, spread=min(spreads))


def _cached_answers(logs: Sequence[VariantLog]) -> Iterator[Note]:
    for log in logs:
        if found := log.cached_answers:
            total = len(log.by_scenario[NOVEL]) + (hits := found.as_quick_as_repeats)
            if hits:
                yield Note(Kind.CACHE_HITS, log.label, hits=hits, total=total)
            else:
                yield Note(Kind.SENT_BEFORE, log.label, sent=found.sent_before, total=total)


def _ending(record: Record, measured: Sequence[VariantLog]) -> Iterator[Note]:
    header = record.header
    if not record.complete:
        yield header.settings.workload.analysis().interruption(header, measured)
    if record.all(Resumed):
        yield Note(Kind.RESUMED)
    for stop in record.all(Stopped):
        if stop.cut_off:
            yield Note(Kind.CUT_OFF, stop.cut_off, seconds=stop.cut_off_ms / 1000)
        elif stop.reason == "deadline" and not header.plan.stopping:
            yield Note(Kind.DEADLINE)
    rounds = header.settings.amount.processes or 0
    for log in measured:
        if (
            log.finished
            and log.finished.rounds < rounds
            and header.settings.workload.compares_variants
        ):
            yield Note(Kind.FEWER_ROUNDS, log.label)


def _method(record: Record, measured: Sequence[VariantLog]) -> Iterator[Note]:
    settings = record.header.settings
    if settings.workers.cache in ("keep", "user"):
        yield Note(Kind.KEPT_CACHES if settings.workers.cache == "keep" else Kind.USER_CACHES)
    for change in record.all(Alternation):
        yield Note(Kind.ALTERNATION, round=change.round + 1, reason=change.reason)
    if record.all(Omitted):
        yield Note(Kind.OMITTED)
    if settings.text.chose_its_seed:
        yield Note(Kind.SEED, seed=settings.text.seed)
    reasons = (event.memory_notes.get("rss") for log in measured for event in log.evidence_events)
    if reason := next(filter(None, reasons), None):
        yield Note(Kind.APPROXIMATE_MEMORY, reason=reason)
    topics = dict.fromkeys(a.partition(":")[0] for a in record.header.machine.tuning_advice)
    if topics and record.events[:-1]:
        yield Note(Kind.SYSTEM_SETTINGS, topics=", ".join(topics))


def _missing_scenarios(header: Header) -> Iterator[Note]:
    asked, rounds = header.settings.amount.scenarios or (), header.plan.rounds
    if SEEN_SHAPE in asked and not header.corpus_lengths:
        yield Note(Kind.NO_LENGTHS)
    elif SEEN_SHAPE in asked and not any(round_.twins for round_ in rounds):
        yield Note(Kind.NO_TWINS)
    if RESTART in asked and not any(round_.restart_unseen for round_ in rounds):
        yield Note(Kind.NO_SPARE)
    if header.settings.amount.shape_cache_s and not header.plan.shape_probe:
        yield Note(Kind.SHAPES_UNTRIED)


def _own_models(header: Header, measured: Sequence[VariantLog]) -> Iterator[Note]:
    taking_text = [log for log in measured if log.info.takes_text]
    for log in taking_text:
        if len(taking_text) < len(measured):
            yield Note(Kind.TEXT_IS_TIMED, log.label)
        is_chunked = any(s.chunks and s.audible is not None for s in log.samples)
        if is_chunked and not (streams(log) or header.plan.conversed):
            yield Note(Kind.NOT_STREAMED, log.label)
    compared = [log for log in taking_text if any(s.against == "reference" for s in log.scores)]
    peers = [log for log in taking_text if log.label in header.peers]
    if any(log in compared for log in peers[1:]):
        compared.append(peers[0])
        if not (peers[0].speaks or header.settings.revisions):
            others = (log.label for log in peers[1:])
            yield Note(Kind.STAND_IN_REFERENCE, *others, reference=peers[0].label)
    yield from (
        Note(Kind.VARIES, log.label) for log in taking_text if log in compared and varies(log)
    )


def _servers(measured: Sequence[VariantLog]) -> Iterator[Note]:
    by_address = defaultdict(list)
    for log in measured:
        if log.info.device and not log.info.host.is_started_by_run:
            by_address[log.info.device.address or log.label].append(log)
            yield Note(Kind.ALREADY_RUNNING, log.label)
    for address, sharing in by_address.items():
        if len(sharing) > 1 and not all(log.cached.was_probed for log in sharing):
            # The address is not shown. It keeps the notes of two servers from being merged.
            yield Note(Kind.ONE_SERVER, *(log.label for log in sharing), address=address)


def _requests(log: VariantLog) -> Iterator[Note]:
    if misses := log.misses:
        yield Note(
            Kind.FAILED_REQUESTS,
            log.label,
            failed=len(misses),
            total=len(misses) + len(log.samples),
            kinds=tallied(Counter(miss.kind for miss in misses)),
            first=misses[0].reason,
        )
    if log.skips:
        sentences = counted(len({skip.sentence for skip in log.skips}), "sentence")
        yield Note(Kind.SKIPPED, log.label, sentences=sentences, reason=log.skips[0].reason)


def _lengths(header: Header, log: VariantLog) -> Iterator[Note]:
    novel = log.by_scenario[NOVEL].values()
    met = sum(sample.output_seen for sample in novel)
    # A sampled model's shapes do not follow the length of its output.
    is_expected = header.settings.workload.analysis().expects_new_shapes and not header.sampled
    if is_expected and met > len(novel) / 10:
        yield Note(Kind.FEW_NEW_LENGTHS, log.label, met=met, total=len(novel))
    twins = log.by_scenario.get(SEEN_SHAPE, {}).values()
    if missed := sum(not sample.output_seen for sample in twins):
        yield Note(Kind.LENGTHS_MISSED, log.label, missed=missed, total=len(twins))


def _setup(log: VariantLog) -> Iterator[Note]:
    if caveat := log.info.artifact.get("caveat"):
        yield Note(Kind.ARTIFACT, log.label, caveat=caveat)
    for variable, value in log.info.overridden.items():
        change = f"set {now}" if (now := log.info.environment.get(variable)) else "unset it"
        yield Note(Kind.OVERRIDDEN, log.label, variable=variable, value=value, change=change)
    evidence = [event.evidence for event in log.evidence_events]
    for text in (text for each in evidence for text in each.notes):
        if ROW in text:
            yield Note(Kind.PLUGIN, log.label, template=text)
        else:  # One that names no row changes no conclusion.
            yield Note(Kind.PLUGIN_BACKGROUND, log.label, text=text)
    # A run that a later release resumed may list further options, unset.
    settings = [{k: v for k, v in each.settings.items() if v is not None} for each in evidence]
    if any(each != settings[0] for each in settings):
        yield Note(Kind.SETTINGS_CHANGED, log.label)


def _clips(log: VariantLog, clicks: Clicks) -> Iterator[Note]:
    # A stock model is right by definition, and faults have a note of their own.
    if not log.info.takes_text or log.faults:
        return
    speech = [clip for clip in log.clips if clip.sound == "speech"]
    if len(speech) < len(log.clips) / 2:
        sound = statistics.mode(clip.sound for clip in log.clips if clip.sound != "speech")
        yield Note(Kind.NOT_SPEECH, log.label, sound="a tone" if sound == "tone" else sound)
        return
    # The warm-up's sentences are too brief to have a pace.
    paces = [clip.pace for clip in speech if clip.scenario == NOVEL]
    pace, (slowest, fastest) = statistics.median(paces or USUAL_PACE), USUAL_PACE
    if not slowest <= pace <= fastest:
        yield Note(Kind.ODD_PACE, log.label, pace=round(pace), slowest=slowest, fastest=fastest)
    clicking = next((clip for clip in speech if clip.clicks), None)
    if clicking and not any(clicks.faulty(log)):
        yield Note(Kind.SHARED_CLICKS, log.label, clicks=in_words(clicking.clicks))
