"""All of a run's notes, and which of them follow its tables."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bench._analysis.fidelity import FidelitySummary
from bench._analysis.lists import counted, joined
from bench._analysis.names import plain_name, step_name
from bench._analysis.notes import Kind, Note, in_brief, in_full, merged
from bench._analysis.shape_cache import CacheSize
from bench._analysis.voices import in_words
from bench._api.attainment import least_share
from bench._record.scenarios import NOVEL, REPEAT
from bench._report.backend import Backend
from bench._report.summary import Summary
from bench._report.text import assignments

_MOST_SHOWN = 3
_MOST_IN_FULL = 3
_GRADES = {"close": Kind.CLOSE, "differs": Kind.DIFFERS, "broken": Kind.BROKEN}
_NOTABLE_STALLS = 0.05
"""As a share of a backend's time."""


class Layout(NamedTuple):
    shown: list[str]
    more: list[str]
    """Those that are not shown in full."""
    background: list[str]


def lay_out(notes: Sequence[Note]) -> Layout:
    """Give each of the gravest topics an item, and the last to all others that matter, in brief."""
    background = [note.text for note in notes if note.weight == "background"]
    # What is said of the weights comes before any figure.
    notes = [n for n in notes if n.weight != "background" and n.kind is not Kind.WEIGHTS]
    topics = [list(alike) for _, alike in itertools.groupby(notes, lambda note: note.topic)]
    grave = [alike for alike in topics if alike[0].matters]
    room = _MOST_SHOWN - 1 if len(grave) > _MOST_SHOWN else _MOST_SHOWN
    shown, whole = [], []
    for alike in topics[:room]:
        first, others = alike[:_MOST_IN_FULL], alike[_MOST_IN_FULL:]
        tail = [in_brief(others)] if others and others[0].matters else []
        shown.append(" ".join([in_full(first), *tail]))
        whole += first
    if grave[room:]:
        shown.append(" ".join(map(in_brief, grave[room:])))
    whole += (note for alike in grave for note in alike if not note.kind.value.brief)
    return Layout(shown, [note.text for note in notes if note not in whole], background)


def all_notes(summary: Summary) -> list[Note]:
    """Return them with the gravest first."""
    presentation = summary.settings.workload.presentation()
    notes = [*summary.record_notes, *presentation.notes(summary)]
    if weights := summary.weights:
        notes += (Note(Kind.WEIGHTS, caveat=text) for text in weights.caveats)
        notes += (Note(Kind.PLUGIN_BACKGROUND, text=text) for text in weights.notes)
    for label, backend in summary.backends.items():
        notes += _of_backend(label, backend, summary)
    if summary.settings.workload.compares_variants:
        notes += (*_stalls(summary), *_paces(summary), *_undecided(summary), *_scored(summary))
    if checked := sum(backend.fidelity.checked for backend in summary.backends.values()):
        notes.append(Note(Kind.CHECKED, outputs=counted(checked, "output")))
    return merged(notes)


def _of_backend(label: str, backend: Backend, summary: Summary) -> Iterator[Note]:
    for scenario, name in ((NOVEL, "new sentence"), (REPEAT, REPEAT)):
        if (counts := backend.runtime.counts.get(scenario)) and counts.totals:
            totals = assignments(counts.whole_totals())
            yield Note(Kind.LATE_WORK, label, requests=counted(counts.n, name), counts=totals)
    if backend.status != "ok":
        yield _why_not(label, backend, summary)
        return
    if backend.times.shape_cache:
        yield _shapes(label, backend.times.shape_cache)
    fidelity, output = backend.fidelity, summary.graded
    if fidelity.grade is None and backend.own and backend.own.grades_against_itself:
        yield Note(Kind.SELF_GRADED, label, output=output)
    elif fidelity.grade is None:
        yield Note(Kind.NOT_GRADED, label, output=output, reason=fidelity.reason)
    elif fidelity.faults:
        faults = "; ".join(_faults(kind, fidelity, summary) for kind in fidelity.faults)
        yield Note(Kind.FAULTY_OUTPUTS, label, checked=fidelity.checked, faults=faults)
    elif fidelity.is_mutual:
        pass  # The other's note says it.
    elif kind := _GRADES.get(fidelity.grade):
        is_healthy = fidelity.checked and backend.variant.takes_text
        kind = Kind.UNLIKE if kind is Kind.DIFFERS and is_healthy else kind
        found = ", ".join(fidelity.deviations) + fidelity.where
        worst = summary.quoted(fidelity.worst_sentence)
        yield Note(kind, label, output=output, found=found, sentence=worst)


def _faults(kind: str, fidelity: FidelitySummary, summary: Summary) -> str:
    count, checked = fidelity.faults[kind], fidelity.checked
    low, high = least_share(count, checked, 0.025), 1 - least_share(checked - count, checked, 0.025)
    sentence, found = fidelity.examples[kind]
    rate = f"{count / checked:.1%}, 95% interval {low:.1%} to {high:.1%}"
    return f"{count:,} had the fault `{kind}` ({rate}), as on {summary.quoted(sentence)}: {found}"


def _paces(summary: Summary) -> Iterator[Note]:
    for label, pair in summary.judgement.pairs.items():
        if pair.pace_factor != 1:
            duration = pair.new.duration / pair.old.duration
            amount = f"gives {abs(duration - 1):.0%} {'more' if duration > 1 else 'less'} speech"
            is_cut = pair.new.fidelity.faults or pair.old.fidelity.faults
            pace = amount if is_cut else in_words(duration)
            yield Note(Kind.PACE, label, pace=pace, baseline=pair.old.label)


def _why_not(label: str, backend: Backend, summary: Summary) -> Note:
    where = ""
    if failure := backend.course.failure:
        on = f" on {summary.quoted(failure.sentence)}" if failure.sentence else ""
        where = f" (round {failure.round + 1}, {step_name(failure.phase)}{on})"
    return Note(Kind.NOT_MEASURED, label, status=backend.status, where=where, reason=backend.reason)


def _shapes(label: str, size: CacheSize) -> Note:
    advice = " A longer --shape-cache tries more." if size.could_try_more else ""
    if size.at_least is None:
        return Note(Kind.SHAPES_UNKNOWN, label, reason=size.reason, advice=advice)
    if size.at_most is None:
        shapes = f"at least {size.at_least:,} shapes, of {size.tried:,} tried"
    elif size.at_most == size.at_least:
        shapes = f"{size.at_least:,} shapes"
    else:
        shapes = f"between {size.at_least:,} and {size.at_most:,} shapes"
    return Note(Kind.SHAPES_HELD, label, shapes=shapes, advice=advice)


def _stalls(summary: Summary) -> Iterator[Note]:
    measured = {label: b.times for label, b in summary.backends.items() if b.status == "ok"}
    found = [(k, t.novel.n, t.request_stalls) for k, t in measured.items() if t.request_stalls]
    for label, count, stalls in found:
        if (share := stalls.share_of_time) > _NOTABLE_STALLS:
            sentences = counted(count, "new sentence")
            yield Note(Kind.STALLS, label, stalls=stalls.n, sentences=sentences, share=share)
    if smooth := [(count, stalls.could_miss_one_in) for _, count, stalls in found if not stalls.n]:
        count, rarity = min(smooth)
        stall = "an outlier" if len(smooth) == len(found) else "another backend's outlier"
        sentences = counted(count, "new sentence")
        yield Note(Kind.MISSABLE_STALL, sentences=sentences, stall=stall, rarity=rarity)


def _undecided(summary: Summary) -> Iterator[Note]:
    """The advice has already spoken of each baseline's best rival."""
    advised = {novel.backend for novel in summary.judgement.best_rivals}
    for c in summary.comparisons:
        if (
            c.scenario == NOVEL
            and c.needs
            and c.mean_verdict == "undecided"
            and not c.caveat
            and c.backend not in advised
        ):
            yield Note(Kind.UNDECIDED, c.backend, needs=c.needs)


def _scored(summary: Summary) -> Iterator[Note]:
    measured = (b.fidelity for b in summary.backends.values() if b.status == "ok")
    if graded := [fidelity for fidelity in measured if fidelity.scenarios and fidelity.grade]:
        counts = sorted({fidelity.scored for fidelity in graded})
        fewest = f"{counts[0]} to " if len(counts) > 1 else ""
        paths = dict.fromkeys(plain_name(name) for each in graded for name in each.scenarios)
        outputs = fewest + counted(counts[-1], "scored output")
        yield Note(Kind.SCORED, outputs=outputs, scenarios=joined(list(paths)))
