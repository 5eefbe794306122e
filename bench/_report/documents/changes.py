"""The report of `bench compare`."""

from collections import defaultdict
from collections.abc import Iterator

from bench._analysis.fidelity import FidelityFigures
from bench._analysis.lists import counted, joined
from bench._analysis.names import plain_name
from bench._analysis.stats.ratio import DIFFERENT
from bench._judge.audio_change import AudioChange
from bench._judge.changes import BackendChange, Changes, MemoryChange
from bench._judge.comparison import TimeChange
from bench._judge.gates import detectable, regressions
from bench._record.scenarios import AUDIBLE, BASIC, FED, FED_WAITS, INTERRUPTED, STALL
from bench._report.blocks import Block, Notes, Paragraph, Table
from bench._report.documents import provenance
from bench._report.documents.extra_tables import changed_measures
from bench._report.text import (
    MISSING,
    RATIO_KEY,
    SIZES,
    duration,
    judged_ratio,
    judged_time,
    optional,
    size,
)

_NOTABLE_MEMORY = 0.05
_TOO_BLUNT = 2
AS_HEARD = {
    (AUDIBLE, "faster"): "is heard sooner",
    (AUDIBLE, "slower"): "is heard later",
    (FED, "faster"): "is heard sooner when it is fed",
    (FED, "slower"): "is heard later when it is fed",
    (FED_WAITS, "faster"): "keeps a listener waiting less in all",
    (FED_WAITS, "slower"): "keeps a listener waiting longer in all",
    (INTERRUPTED, "faster"): "answers an interruption sooner",
    (INTERRUPTED, "slower"): "answers an interruption later",
    (STALL, "faster"): "pauses less while playing",
    (STALL, "slower"): "pauses more while playing",
}


def changes_document(changes: Changes) -> list[Block]:
    times = [row for b in changes.backends for t in b.times for row in _time_rows(b.label, t)]
    memory = [_memory_row(b.label, peak) for b in changes.backends for peak in b.memory]
    outcomes = [row for row in map(_outcome_row, changes.backends) if row[2:] != [MISSING] * 2]
    sounds = [_sound_row(b.label, b.audio) for b in changes.backends if b.audio]
    capacities = [[c.label, str(c.old), optional(c.new, "d")] for c in changes.capacities]
    differences = [
        [name, a or MISSING, b or MISSING] for name, (a, b) in changes.differences.items()
    ]
    caption = (
        f"Mean time over {counted(changes.rounds, 'round')}. {RATIO_KEY}. The intervals "
        "allow for the machine having drifted between the two runs."
    )
    return [
        *provenance.banners(changes.weights),
        Paragraph(_finding(changes), is_lead=True),
        Notes([*changes.tripped, *changes.undecided]),
        Table("Listeners served", ["backend", "old", "new"], capacities, range(1, 3)),
        Table(caption, ["backend", "what", "old", "new", "change"], times, range(2, 4)),
        changed_measures(changes.measures),
        Table("Peak memory", ["backend", "memory", "old", "new", "round by round"], memory),
        Table("Grade and status", ["backend", "what", "old", "new"], outcomes),
        Table("The new audio against the old", ["backend", "grade", "from"], sounds),
        Table("What differed in the environment", ["what", "old", "new"], differences)
        if differences
        else Paragraph("Nothing that was recorded differed in the environment."),
        Notes([note for note in changes.warnings if note not in changes.undecided]),
    ]


def _finding(changes: Changes) -> str:
    if changes.tripped:
        return "The new run fails a limit that you set."
    if changes.undecided:
        return "These runs cannot tell whether the new one keeps to your limit."
    moved = [text for backend in changes.backends for text in _time_moves(backend)]
    is_unmoved = not moved
    moved += (
        f"`{c.label}` serves {counted(c.new, 'listener')}, where it served {c.old}"
        for c in changes.capacities
        if c.new is not None and c.new != c.old
    )
    moved += (regression for backend in changes.backends for regression in regressions(backend))
    moved += (
        f"`{backend.label}` has {peak.ratio - 1:+.0%} {peak.kind} memory"
        for backend in changes.backends
        for peak in backend.memory
        if _has_moved(peak)
    )
    moved += (
        f"`{m.label}` is {m.change.verdict} on {m.measure.title}"
        for m in changes.measures
        if m.change and m.change.verdict in ("better", "worse")
    )
    if not any(backend.times for backend in changes.backends):
        moved.append("Nothing was measured in both runs")
    text = f"{'; '.join(moved)}." if moved else "No change in request time or memory is shown."
    least = max(filter(None, map(detectable, changes.backends)), default=None)
    if least and is_unmoved and least > _TOO_BLUNT:
        return f"{text} These runs are too small or too noisy to compare: make longer ones."
    if least and is_unmoved:
        return f"{text} A slowdown of less than {least - 1:.0%} could have been missed."
    return text


def _time_moves(backend: BackendChange) -> Iterator[str]:
    scenarios: dict[str, list[str]] = defaultdict(list)
    for time in (time for time in backend.times if time.scenario in BASIC):
        if time.verdict in DIFFERENT:
            scenarios["usually " * (time.basis == "stalls aside") + time.verdict].append(
                time.scenario
            )
        elif time.without_stalls and time.without_stalls.verdict in DIFFERENT:
            scenarios[f"usually {time.without_stalls.verdict}"].append(time.scenario)
    for verdict, names in sorted(scenarios.items(), reverse=True):
        yield f"`{backend.label}` is {verdict} on {joined(list(map(plain_name, names)))}"
    for time in backend.times:
        if words := AS_HEARD.get((time.scenario, time.verdict)):
            yield f"`{backend.label}` {words}"
    if backend.stalls_more:
        yield f"`{backend.label}` has more outliers"


def _has_moved(peak: MemoryChange) -> bool:
    if peak.ratio > 1:
        return peak.ratio > 1 + _NOTABLE_MEMORY and not peak.could_be_chance
    is_shown = peak.by_round is None or peak.by_round.verdict == "better"
    return peak.ratio < 1 - _NOTABLE_MEMORY and is_shown


def _time_rows(label: str, time: TimeChange) -> Iterator[list[str]]:
    means = map(duration, (time.old_mean_ms, time.new_mean_ms))
    yield [label, plain_name(time.scenario), *means, judged_time(time.scenario, time)]
    if time.without_stalls:
        stalls = (counted(count, "outlier") for count in (time.old_stalls, time.new_stalls))
        yield [
            label,
            f"{plain_name(time.scenario)}, outliers aside",
            *stalls,
            judged_ratio(time.without_stalls),
        ]


def _memory_row(label: str, peak: MemoryChange) -> list[str]:
    new = f"{size(peak.new_bytes)} ({round(100 * (peak.ratio - 1)):+}%)"
    return [label, peak.kind, size(peak.old_bytes), new, judged_ratio(peak.by_round, SIZES)]


def _outcome_row(backend: BackendChange) -> list[str]:
    if not backend.times:
        return [backend.label, "status", backend.old_status, backend.new_status]
    return [backend.label, "grade", _audio(backend.old_fidelity), _audio(backend.new_fidelity)]


def _sound_row(label: str, audio: AudioChange) -> list[str]:
    grade = audio.grade + (f" ({', '.join(audio.deviations)})" if audio.deviations else "")
    if not audio.fingerprinted:
        lengths = grade if audio.deviations else "same lengths"
        return [label, lengths, f"the lengths of {counted(audio.sentences, 'sentence')}"]
    return [label, grade, f"the fingerprints of {counted(audio.fingerprinted, 'sentence')}"]


def _audio(fidelity: FidelityFigures) -> str:
    spectral = fidelity.spectral_correlation
    details = [*fidelity.deviations, *([] if spectral is None else [f"spectral r {spectral:.3f}"])]
    return (fidelity.word or MISSING) + (f" ({', '.join(details)})" if details else "")
