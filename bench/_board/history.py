"""The user's own code across commits. Paired ratios are chained, so that no runner counts."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from bench._board.entries import Entry, Work, entries_of
from bench._digest.digest import Digest
from bench._judge.judgement import Comparison, Judgement
from bench._judge.steps import MEASURES, MEMORY, steps_in
from bench._plan.choices import format_choice
from bench._record.header import Code


@dataclass
class Point:
    code: Code
    entries: list[Entry] = field(default_factory=list)
    since: Code | None = None
    """The commit beside which it was measured."""
    changes: dict[str, Comparison] = field(default_factory=dict)
    steps: list[str] = field(default_factory=list)
    """The measures in which the judge finds that it differs from that commit."""
    regressions: list[str] = field(default_factory=list)
    chained: dict[str, float] = field(default_factory=dict)
    """What it would have measured on the machine of its chain's first run."""

    def measured(self, measure: str) -> float | None:
        found = [value for entry in self.entries if (value := _value(entry, measure))]
        return statistics.median(found) if found else None

    @property
    def faults(self) -> int:
        """Faulty outputs and failed requests, in its worst run."""
        variants = (entry.variant for entry in self.entries)
        return max(sum(v.fidelity.faults.values()) + v.failed_requests for v in variants)


@dataclass(frozen=True)
class History:
    backend: str
    work: Work
    points: Sequence[Point]
    """The oldest first."""

    @property
    def outdated(self) -> list[Entry]:
        """Those that make way in the table for the latest two commits that can have a row."""
        listed = [p for p in self.points if not all(entry.why_barred for entry in p.entries)]
        return [entry for point in listed[:-2] for entry in point.entries]


def histories(runs: Iterable[Digest]) -> list[History]:
    series: dict[tuple[Work, str], list[Entry]] = defaultdict(list)
    for entry in entries_of(runs):
        variant = entry.variant
        if variant.code and not variant.code.has_edits and variant.choice:
            name = format_choice(replace(variant.choice, label=""))
            series[Work.of(entry.run), name].append(entry)
    found = (History(name, work, _points(own)) for (work, name), own in sorted(series.items()))
    return [history for history in found if history.points[1:]]


def _points(entries: Sequence[Entry]) -> list[Point]:
    points: dict[str, Point] = {}
    links: dict[str, tuple[Entry, Entry]] = {}
    by_label = {(entry.run.run_id, entry.variant.label): entry for entry in entries}
    for entry in sorted(entries, key=lambda entry: len(entry.variant.rounds)):
        assert entry.variant.code
        commit = entry.variant.code.commit
        points.setdefault(commit, Point(entry.variant.code)).entries.append(entry)
        old = by_label.get((entry.run.run_id, entry.variant.baseline or ""))
        if old and old.variant.code and old.variant.code.commit != commit:
            links[commit] = (old, entry)  # Of several, the one with the most rounds.
    ordered = sorted(points.values(), key=lambda point: (point.code.time, point.code.depth))
    for point in (point for point in ordered if point.code.commit in links):
        old, new = links[point.code.commit]
        assert old.variant.code
        _link(points[old.variant.code.commit], point, old, new, len(links))
    return ordered


def _link(before: Point, point: Point, old: Entry, new: Entry, links: int) -> None:
    label, point.since = new.variant.label, before.code
    judgement = Judgement(new.run)
    if label not in judgement.pairs:
        point.regressions = [f"its status is {new.variant.status}"] * (new.variant.status != "ok")
        return
    point.steps, point.regressions = steps_in(new.run, label, links)
    for measure in MEASURES:
        found, start = judgement.comparisons.get((label, measure)), _value(old, measure)
        if not (found and found.mean_ratio and start):
            continue
        point.changes[measure] = found
        point.chained[measure] = before.chained.setdefault(measure, start) * found.mean_ratio


def _value(entry: Entry, measure: str) -> float | None:
    variant = entry.variant
    return variant.memory.get("host") if measure == MEMORY else variant.mean_ms(measure)
