"""The board's tables: a row for each backend on each kind of hardware."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from bench._board.entries import ELSEWHERE, Entry, Figures, Work, entries_of
from bench._board.history import History, histories
from bench._decide import populations
from bench._decide.decision import decide
from bench._decide.populations import Identity
from bench._digest.digest import Digest
from bench._judge.traffic import Traffic

_WILD = 2
"""A run that is this factor from the median of three or more is set aside."""


@dataclass(frozen=True)
class Row:
    hardware: str
    threads: int | None
    backend: str
    entries: Sequence[Entry]
    figures: Figures
    """Each is the median of the runs that have it."""
    is_default: bool

    @property
    def spread(self) -> tuple[float, float] | None:
        """The lowest RTF and the highest."""
        found = [entry.rtf for entry in self.entries]
        return (min(found), max(found)) if found[1:] else None


@dataclass(frozen=True)
class Gap:
    hardware: str
    threads: int
    lacks: Sequence[str]
    """Backends that could run there, and have not."""
    is_undecided: bool
    has_one_run: bool
    like: Digest
    """A run whose work another must match."""
    backends: Sequence[str]
    """The usual ones that can run there."""


@dataclass(frozen=True)
class Section:
    work: Work
    rows: Sequence[Row]
    gaps: Sequence[Gap]


@dataclass(frozen=True)
class Board:
    runs: int
    sections: Sequence[Section]
    histories: Sequence[History]
    left_out: Sequence[tuple[Entry, str]]
    problems: Sequence[str]


Offered = Mapping[str, Mapping[str, str]]
"""By model, its usual backends, each with the kind of device that it needs."""


def make_board(runs: Iterable[Digest], offered: Offered, problems: Sequence[str] = ()) -> Board:
    runs = sorted(runs, key=lambda run: (run.started, run.run_id))
    over_time, left_out = histories(runs), list[tuple[Entry, str]]()
    outdated = {(e.run.run_id, e.variant.label) for each in over_time for e in each.outdated}
    by_work = defaultdict(list)
    for run in runs:
        by_work[Work.of(run)].append(run)
    sections = []
    for work, alike in sorted(by_work.items()):
        admitted = []
        for entry in entries_of(alike):
            if why := entry.why_barred:
                left_out.append((entry, why))
            elif (entry.run.run_id, entry.variant.label) in outdated:
                left_out.append((entry, "its commit is in the history, and later ones follow"))
            else:
                admitted.append(entry)
        if admitted:
            sections.append(_section(work, alike, admitted, offered.get(work.model, {}), left_out))
    return Board(len(runs), sections, over_time, left_out, problems)


def without_wild(entries: Sequence[Entry]) -> list[Entry]:
    usual = statistics.median_low(entry.rtf for entry in entries)
    tame = [entry for entry in entries if 1 / _WILD <= entry.rtf / usual <= _WILD]
    return tame if len(tame) > len(entries) / 2 else list(entries)


def _section(
    work: Work,
    runs: Sequence[Digest],
    admitted: Sequence[Entry],
    offered: Mapping[str, str],
    left_out: list[tuple[Entry, str]],
) -> Section:
    names = populations.names(runs)
    cells: dict[tuple[str, int], dict[Identity, list[Entry]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for entry in admitted:
        cells[entry.hardware, entry.threads or 0][entry.identity].append(entry)
    on_hardware = defaultdict(list)
    for run in runs:
        for place in {(entry.hardware, entry.threads or 0) for entry in entries_of([run])}:
            on_hardware[place].append(run)
    rows, gaps = [], []
    for (hardware, threads), by_identity in sorted(cells.items()):
        measured = on_hardware[hardware, threads]
        default, own = _default(measured), []
        for key, entries in by_identity.items():
            kept = without_wild(entries)
            why = f"its RTF is over {_WILD} times from the median of {len(entries)} runs"
            wild = entries if len(kept) < len(entries) else ()
            left_out += ((entry, why) for entry in wild if not any(entry is k for k in kept))
            own.append(
                Row(hardware, threads or None, names[key], kept, _medians(kept), key == default)
            )
        rows += sorted(own, key=lambda row: statistics.median(e.cost for e in row.entries))
        kind = own[0].entries[0].variant.device_kind
        usual = [
            name for name, needed in offered.items() if needed == kind and hardware != ELSEWHERE
        ]
        tried = {variant.backend for run in measured for variant in run.variants}
        gap = Gap(
            hardware=hardware,
            threads=threads,
            lacks=[name for name in usual if name not in tried],
            is_undecided=default is None and len(own) > 1 and not runs[0].is_conversation,
            has_one_run=len(measured) == 1,
            like=measured[-1],
            backends=usual,
        )
        gaps += [gap] if gap.lacks or gap.is_undecided or gap.has_one_run else []
    return Section(work, rows, gaps)


def _default(runs: Sequence[Digest]) -> Identity | None:
    """Return what `bench decide` would choose from these runs."""
    chosen = next((each.default for each in decide(runs, Traffic()).overall), None)
    return next((key for key, name in populations.names(runs).items() if name == chosen), None)


def _medians(entries: Sequence[Entry]) -> Figures:
    columns = zip(*(entry.figures for entry in entries), strict=True)
    known = ([value for value in column if value is not None] for column in columns)
    return Figures(*(statistics.median(values) if values else None for values in known))
