"""What a reader must know before trusting a run's figures."""

import math
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from bench._analysis.clips import clip_notes
from bench._analysis.comparison import times
from bench._analysis.grouping import VariantLog
from bench._analysis.host_notes import cache_warning, external_notes, text_notes
from bench._analysis.lists import counted, listed
from bench._analysis.shape_cache import cache_notes
from bench._analysis.stopping import stopping_notes
from bench._analysis.workloads import analysis_of
from bench._record.events import Alternation, Conditions, Resumed
from bench._record.record import Record
from bench._record.scenarios import NOVEL, REPEAT, RESTART, REVISIT, SEEN_SHAPE

_ROW = "{label}"
_FOREIGN_SHARE = 0.1
_STOLEN_SHARE = 0.03
_JITTER = 0.15
_BUSY_GPU_PERCENT = 20
"""A round waits until the load is below this, so less may be the run's own, fading."""

_Template = tuple[tuple[str, ...], str]
"""The text around a variant's label in a note, and the label."""


def footnotes(
    record: Record, logs: Sequence[VariantLog], *, has_chosen_baseline: bool
) -> list[str]:
    header, measured = record.header, [log for log in logs if log.status == "ok"]
    notes = [
        *(header.weights.caveats if header.weights else ()),
        *_completeness(record, measured),
        *(_failures(log) for log in measured if log.misses),
        *stopping_notes(record, measured),
        *(disturbances(record, logs) if measured else ()),
        *(() if has_chosen_baseline else _stand_in_baseline(logs)),
        *record.header.notes,
        *clip_notes(record, measured),
        *_of_plugins(measured),
        *text_notes(header, measured),
        *external_notes(measured),
        *(note for log in measured for note in _of_variant(record, log)),
        *_caches(record),
        *cache_notes(header, measured),
    ]
    return list(_merged(_template(note, logs) for note in notes))


def background_notes(record: Record, logs: Sequence[VariantLog]) -> list[str]:
    """Return what changes no conclusion. A plugin's note that names no row is such."""
    measured = [log for log in logs if log.status == "ok"]
    notes = (n for log in measured for event in log.evidence_events for n in event.evidence.notes)
    return [
        *dict.fromkeys(note for note in notes if _ROW not in note),
        *_method(record, logs),
        *_tuning(record),
    ]


def disturbances(record: Record, logs: Sequence[VariantLog]) -> list[str]:
    return [*_neighbours(record), *_jitter(logs), *filter(None, map(cache_warning, logs))]


def _merged(notes: Iterable[_Template]) -> Iterator[str]:
    """Say once what several notes say, each of its own variant."""
    alike: dict[tuple[str, ...], dict[str, None]] = defaultdict(dict)
    for parts, label in notes:
        alike[parts][label] = None
    for parts, (first, *others) in alike.items():
        also = f" The same goes for {listed(others, most=len(others))}." if others else ""
        yield first.join(parts) + also


def _template(note: str, logs: Sequence[VariantLog]) -> _Template:
    label = next((log.label for log in logs if f"`{log.label}`" in note), "")
    return tuple(re.split(f"(?<=`){re.escape(label)}(?=`)", note)), label


def _completeness(record: Record, measured: Sequence[VariantLog]) -> Iterator[str]:
    if not record.complete:
        yield analysis_of(record.header.settings).interruption(record.header, measured)
    if record.all(Resumed):
        yield "The run was resumed, so some pairs of samples were taken further apart."


def _neighbours(record: Record) -> Iterator[str]:
    machine, rounds = record.header.machine, record.all(Conditions)
    if seconds := sum(conditions.seconds for conditions in rounds):
        foreign = sum(c.foreign_cores * c.seconds for c in rounds) / seconds
        stolen = sum(c.stolen_cores * c.seconds for c in rounds) / seconds
        if foreign > _FOREIGN_SHARE * machine.cores:
            yield f"Noisy machine: other programs used {foreign:.1f} cores. Close them and rerun."
        if stolen > _STOLEN_SHARE * machine.cores:
            yield f"Noisy machine: other virtual machines took {stolen:.2f} of its cores."
    users = max((conditions.gpu_processes or 0 for conditions in rounds), default=0)
    busy = max((conditions.gpu_percent or 0 for conditions in rounds), default=0)
    if users or busy >= _BUSY_GPU_PERCENT:
        yield f"The GPU had other users: {users} process(es), keeping it up to {busy:.0f}% busy."
    if machine.cpu_quota and machine.cpu_quota < machine.logical_cpus:
        yield f"A CPU quota of {machine.cpu_quota:g} cores may have throttled requests."


def _jitter(logs: Sequence[VariantLog]) -> Iterator[str]:
    """A repeat and a revisit do the same work, so their scatter is the machine's."""
    spreads = []
    for log in logs:
        repeats, revisits = times(log, REPEAT), times(log, REVISIT)
        ratios = [math.log(ms / repeats[key]) for key, ms in revisits.items() if key in repeats]
        if len(ratios) >= 6:
            spreads.append(statistics.pstdev(ratios))
    if spreads and min(spreads) > _JITTER:
        yield f"Noisy machine: the time of identical work varied by {min(spreads):.0%}."


def _stand_in_baseline(logs: Sequence[VariantLog]) -> Iterator[str]:
    first = next((log for log in logs if log.status == "ok"), None)
    if first and first is not logs[0] and not first.commit:
        yield f"`{logs[0].label}` did not finish, so the baseline is `{first.label}`."


def _caches(record: Record) -> Iterator[str]:
    settings = record.header.settings
    yield from analysis_of(settings).notes
    if settings.cache == "keep":
        yield "Disk caches were kept across rounds, so only the first start is cold."
    if settings.cache == "user":
        yield "Each process started from a copy of the user's disk caches, so no start is cold."


def _method(record: Record, logs: Sequence[VariantLog]) -> Iterator[str]:
    settings = record.header.settings
    for change in record.all(Alternation):
        yield f"Whole processes alternated from round {change.round + 1}: {change.reason}."
    if settings.chose_its_seed:
        yield f"To avoid text that a cache may hold, this run chose --seed {settings.seed}."
    measured = [log for log in logs if log.status == "ok"]
    has_twins = any(round_.twins for round_ in record.header.plan.rounds)
    if measured and SEEN_SHAPE in (settings.scenarios or ()) and not record.header.corpus_lengths:
        yield "The model does not predict its lengths, so seen-shape is missing."
    elif measured and SEEN_SHAPE in (settings.scenarios or ()) and not has_twins:
        yield "No two sentences of the corpus had one length, so seen-shape is missing."
    has_unseen = any(round_.restart_unseen for round_ in record.header.plan.rounds)
    if measured and RESTART in (settings.scenarios or ()) and not has_unseen:
        yield "The corpus had no spare sentence, so restart-unseen is missing."
    if notes := {t.memory_notes.get("rss") for log in measured for t in log.evidence_events} - {
        None
    }:
        yield f"Peak memory is approximate: {notes.pop()}."


def _failures(log: VariantLog) -> str:
    misses = log.misses
    kinds = ", ".join(f"{kind} ({n:,})" for kind, n in Counter(m.kind for m in misses).items())
    return (
        f"{len(misses):,} of the {len(misses) + len(log.samples):,} requests to `{log.label}` "
        f"failed: {kinds}. Its times are of the rest. The first: {misses[0].reason}"
    )


def _of_plugins(logs: Sequence[VariantLog]) -> Iterator[str]:
    return _merged(
        (tuple(note.split(_ROW)), log.label)
        for log in logs
        for event in log.evidence_events
        for note in event.evidence.notes
        if _ROW in note
    )


def _of_variant(record: Record, log: VariantLog) -> Iterator[str]:
    if caveat := log.info.artifact.get("caveat"):
        yield f"`{log.label}`: {caveat}"
    for name, value in log.info.overridden.items():
        now = log.info.environment.get(name)
        yield f"`{log.label}` overrode {name}={value}, and {f'set {now}' if now else 'unset it'}."
    if log.skips:
        skipped = len({skip.sentence for skip in log.skips})
        yield (
            f"`{log.label}` left out {counted(skipped, 'sentence')}, so compare it by its ratios "
            f"and not by its medians. {log.skips[0].reason}"
        )
    # A run that a later release resumed may list further options, unset.
    settings = [
        {name: value for name, value in event.evidence.settings.items() if value is not None}
        for event in log.evidence_events
    ]
    if any(each != settings[0] for each in settings):
        yield f"`{log.label}`'s effective settings changed, so its times may mix two."
    novel = log.by_scenario[NOVEL].values()
    met = sum(sample.output_seen for sample in novel)
    # A sampled model's shapes do not follow the length of its output.
    is_expected = (
        analysis_of(record.header.settings).expects_new_shapes and not record.header.sampled
    )
    if is_expected and met > len(novel) / 10:
        yield (
            f"{met} of the {len(novel)} answers from `{log.label}` were as long as an earlier one, "
            "so this run may understate what a new length costs."
        )
    twins = log.by_scenario.get(SEEN_SHAPE, {}).values()
    if missed := sum(not sample.output_seen for sample in twins):
        yield (
            f"{missed} of the {len(twins)} sentences meant to have a known length had a new one "
            f"for `{log.label}`, so its time for those may be too high."
        )


def _tuning(record: Record) -> Iterator[str]:
    topics = dict.fromkeys(a.partition(":")[0] for a in record.header.machine.tuning_advice)
    if topics and record.events[:-1]:
        settings = ", ".join(topics)
        yield f"Other system settings could make times steadier ({settings}): see `bench doctor`."
