"""The report of one run: its finding, its main figures and its warnings."""

from collections.abc import Iterator, Sequence

from bench._analysis.comparison import Comparison
from bench._analysis.summary import Backend, Summary
from bench._record.scenarios import BASIC, COMPARED, HEARD, NOVEL, REPEAT
from bench._report.blocks import Banner, Block, Code, Folded, Notes, Paragraph, Table
from bench._report.documents import provenance, run_details
from bench._report.documents.finding import finding
from bench._report.documents.measures import measure_blocks
from bench._report.documents.request_table import request_table
from bench._report.documents.version_table import version_tables
from bench._report.documents.words import words_table
from bench._report.documents.workloads import presentation_of
from bench._report.text import (
    MISSING,
    RATIO_KEY,
    SIZES,
    assignments,
    counted,
    duration,
    judged_ratio,
    judged_time,
    optional,
    peaks,
    seconds,
    time_name,
)
from bench._share.digest import Digest

_NOTABLE_STALLS = 0.05
"""As a share of a backend's time."""
_HEARD_KEY = "A listener hears sound after `audible`, then waits a mean `stall` for more"


def terminal_document(summary: Summary, *, with_details: bool) -> list[Block]:
    """Two narrow tables, which fit 80 columns."""
    blocks: list[Block] = [*_opening(summary)]
    if not (presentation := presentation_of(summary.settings)).compares_variants:
        blocks += presentation.tables(summary)
    elif summary.baseline:
        blocks += [_figures(summary), *version_tables(summary)]
        blocks += [
            *_ratios(summary.comparisons, with_heard=summary.streams),
            request_table(summary),
        ]
    blocks += [*_measures(summary), Notes(notes(summary)), *_logs(summary)]
    if with_details:
        blocks += [*run_details.figures(summary), *run_details.environment(summary)]
    return [*blocks, Paragraph(provenance.footer(summary)), *presentation.closing(summary)]


def comment_document(summary: Summary, of_gate: Sequence[Block] = ()) -> list[Block]:
    """One table, with the rest folded away."""
    blocks: list[Block] = [*_opening(summary), *of_gate]
    if not (presentation := presentation_of(summary.settings)).compares_variants:
        blocks += presentation.tables(summary)
    elif summary.baseline:
        blocks += [_compact(summary), *version_tables(summary), request_table(summary)]
    ratios = _ratios(summary.comparisons, with_heard=summary.streams)
    return [
        *blocks,
        *_measures(summary),
        Paragraph(provenance.footer(summary)),
        Notes(notes(summary)),
        *presentation.closing(summary),
        Code(provenance.command(summary.settings)),
        Folded("All figures", [*ratios, *run_details.figures(summary)]),
        Folded("Environment", [*run_details.environment(summary), *_logs(summary)]),
    ]


def recomputed_document(digest: Digest, comparisons: Sequence[Comparison]) -> list[Block]:
    rows = [
        [v.label, v.status, peaks(v.memory), v.fidelity.grade or MISSING] for v in digest.variants
    ]
    caption = f"Recomputed from the data of run {digest.run_id}, of {digest.model}"
    return [
        *provenance.openers(digest.weights),
        Table(caption, ["backend", "status", "memory", "grade"], rows, figures=range(2, 3)),
        *_ratios(comparisons, with_heard=any(variant.streams for variant in digest.variants)),
        *measure_blocks(digest.measures, digest.measure_figures()),
    ]


def notes(summary: Summary) -> list[str]:
    found = [
        note for label, backend in summary.backends.items() for note in _on(label, backend, summary)
    ]
    found += (
        f"`{label}`, in {counted(counts.n, name)}: {assignments(counts.whole_totals())}."
        for label, backend in summary.backends.items()
        for scenario, name in ((NOVEL, "new sentence"), (REPEAT, REPEAT))
        if (counts := backend.counts.get(scenario)) and counts.totals
    )
    explained = {h.backend for h in summary.headlines if h.usual or h.outweighed or h.crossover}
    novel = (c for c in summary.comparisons if c.scenario == NOVEL)
    undecided = (c for c in novel if c.needs and c.backend not in explained)
    if not (presentation := presentation_of(summary.settings)).compares_variants:
        found += presentation.notes(summary)
    else:
        found += (f"`{c.backend}` is undecided on new sentences: {c.needs}." for c in undecided)
        found += (*_scored_note(summary), *_stall_notes(summary))
    found += summary.weights.notes if summary.weights else ()
    led_with = summary.weights.caveats if summary.weights else ()
    return [*found, *(note for note in summary.warnings if note not in led_with)]


def _scored_note(summary: Summary) -> Iterator[str]:
    graded = [
        b.fidelity
        for b in summary.backends.values()
        if b.status == "ok" and b.fidelity.scored and b.fidelity.grade
    ]
    if graded:
        counts = sorted({fidelity.scored for fidelity in graded})
        fewest = f"{counts[0]} to " if len(counts) > 1 else ""
        paths = ", ".join(dict.fromkeys(name for each in graded for name in each.scenarios))
        yield f"Each grade rests on {fewest}{counted(counts[-1], 'scored output')} ({paths})."


def _stall_notes(summary: Summary) -> Iterator[str]:
    measured = [(label, b) for label, b in summary.backends.items() if b.status == "ok"]
    found = [(label, b.novel.n, b.request_stalls) for label, b in measured if b.request_stalls]
    for label, count, stalls in found:
        if stalls.share_of_time > _NOTABLE_STALLS:
            yield (
                f"`{label}` stalled on {stalls.n} of {counted(count, 'new sentence')}, which cost "
                f"{stalls.share_of_time:.0%} of its time."
            )
    if smooth := [(count, stalls.could_miss_one_in) for _, count, stalls in found if not stalls.n]:
        count, rarity = min(smooth)
        what = "a stall" if len(smooth) == len(found) else "another backend's stall"
        yield (
            f"With {counted(count, 'new sentence')}, this run could have missed {what} that "
            f"comes once in {rarity:,} requests or less often."
        )


def _opening(summary: Summary) -> list[Block]:
    edited = [Banner("EDITED: this record was changed after the run.")] * summary.edited
    lead = Paragraph(finding(summary), is_lead=True)
    return [*edited, *provenance.openers(summary.weights), lead]


def _on(label: str, backend: Backend, summary: Summary) -> Iterator[str]:
    fidelity, failure = backend.fidelity, backend.failure
    if failure:
        on = f" on {run_details.sentence(summary, failure.sentence)}" if failure.sentence else ""
        where = f"round {failure.round + 1}, {failure.phase}{on}"
        yield f"`{label}`: {backend.status} ({where}). {backend.reason}"
    elif backend.status != "ok":
        yield f"`{label}`: {backend.status}. {backend.reason}"
    elif fidelity.grade is None:
        yield f"`{label}`'s {summary.graded} is not graded: {fidelity.reason}."
    elif fidelity.grade != "matches":
        deviations = ", ".join(fidelity.deviations)
        worst = run_details.sentence(summary, fidelity.worst_sentence)
        yield f"`{label}` is graded {fidelity.grade}{fidelity.where}: {deviations} on {worst}"


def _measures(summary: Summary) -> list[Block]:
    figures = {label: backend.measures for label, backend in summary.backends.items()}
    return [words_table(summary), *measure_blocks(summary.measures, figures)]


def _logs(summary: Summary) -> Iterator[Block]:
    for label, backend in summary.backends.items():
        if backend.failure and backend.failure.log.strip():
            yield Paragraph(f"The end of `{label}`'s log:")
            yield Code(backend.failure.log)


def _figures(summary: Summary) -> Table:
    def cells(backend: Backend) -> list[str]:
        medians = (backend.latency(s).median_ms for s in scenarios)
        rtf, cold = optional(backend.novel.rtf), seconds(backend.cold.total_ms)
        return [
            *_heard_cells(summary, backend),
            *map(duration, medians),
            rtf,
            cold,
            peaks(backend.memory.by_name()),
            _grade(backend),
        ]

    # The revisit makes room for the heard times, and is among the details.
    scenarios = (NOVEL, REPEAT) if summary.streams else BASIC
    heard = HEARD if summary.streams else ()
    columns = ["backend", *heard, *scenarios, "RTF", "cold", "memory", summary.graded]
    rows = [
        [label, *cells(backend)] if backend.status == "ok" else _unmeasured(label, backend, columns)
        for label, backend in summary.backends.items()
    ]
    caption = f"Medians: {provenance.workload(summary)}{f'. {_HEARD_KEY}' * summary.streams}"
    return Table(caption, columns, rows, figures=range(1, len(columns) - 1))


def _heard_cells(summary: Summary, backend: Backend) -> list[str]:
    heard = (backend.novel.audible_ms, backend.novel.stall_ms) if summary.streams else ()
    return list(map(duration, heard))


def _ratios(comparisons: Sequence[Comparison], *, with_heard: bool) -> Iterator[Table]:
    """A table for each backend, so that no label or caveat crowds the figures."""

    def row(c: Comparison) -> list[str]:
        if c.scenario not in (*COMPARED, *HEARD):
            return [c.scenario, judged_ratio(c, SIZES), "", str(c.pairs)]
        ratios = (judged_time(c.scenario, found) for found in (c, c.total))
        return [time_name(c.scenario), *ratios, str(c.pairs)]

    columns, key = ["scenario", "typical", "in total", "pairs"], f" ({RATIO_KEY})"
    for backend, baseline in dict.fromkeys((c.backend, c.baseline) for c in comparisons):
        own = [c for c in comparisons if c.backend == backend]
        own = own if with_heard else [c for c in own if c.scenario not in HEARD]
        caveat = f", {own[0].caveat}," if own[0].caveat else ""
        caption = f"`{backend}`{caveat} against `{baseline}`{key}"
        yield Table(caption, columns, list(map(row, own)), figures=range(3, 4))
        key = ""


def _compact(summary: Summary) -> Table:
    def cells(label: str, backend: Backend) -> list[str]:
        novel, repeat = (summary.comparison(label, scenario) for scenario in (NOVEL, REPEAT))
        ratios = [judged_time(name, summary.comparison(label, name)) for name in heard]
        ratios += [judged_ratio(found) for found in (novel, novel and novel.total, repeat)]
        if novel and novel.caveat:
            ratios = [f"{ratio}, {novel.caveat}" if ratio != MISSING else ratio for ratio in ratios]
        return [
            *_heard_cells(summary, backend),
            duration(backend.novel.median_ms),
            duration(backend.repeat.median_ms),
            seconds(backend.cold.total_ms),
            peaks(backend.memory.by_name()),
            _grade(backend),
            *(["baseline"] * len(ratios) if label in baselines else ratios),
        ]

    baselines = {summary.baseline, *(c.baseline for c in summary.comparisons)}
    heard = HEARD if summary.streams else ()
    columns = ["backend", *heard, "novel", "repeat", "cold", "memory", summary.graded]
    columns += [f"typical {time_name(name)}" for name in heard]
    columns += ["typical novel", "novel in total", "typical repeat"]
    rows = [
        [label, *cells(label, b)] if b.status == "ok" else _unmeasured(label, b, columns)
        for label, b in summary.backends.items()
    ]
    caption = f"{provenance.workload(summary)}. Medians, and paired ratios ({RATIO_KEY})."
    caption += f" {_HEARD_KEY}." * summary.streams
    return Table(caption, columns, rows, figures=range(1, 5 + len(heard)))


def _unmeasured(label: str, backend: Backend, columns: list[str]) -> list[str]:
    return [label, backend.status, *[MISSING] * (len(columns) - 2)]


def _grade(backend: Backend) -> str:
    return backend.fidelity.grade or MISSING
