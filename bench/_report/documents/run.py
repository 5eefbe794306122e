"""The report of one run: its finding, what to do, its main figures and its notes."""

from collections.abc import Iterator

from msgspec.structs import asdict

from bench._analysis.lists import counted
from bench._analysis.notes import Kind, Note
from bench._judge.judgement import Judgement
from bench._report.blocks import Banner, Block, Code, Folded, Notes, Paragraph, Table
from bench._report.documents import provenance, run_details
from bench._report.documents.advice import advice_blocks
from bench._report.documents.extra_tables import (
    measure_table,
    request_table,
    version_tables,
    words_table,
)
from bench._report.documents.finding import finding
from bench._report.documents.gate import gate_blocks
from bench._report.documents.run_notes import Layout, all_notes, lay_out
from bench._report.documents.run_tables import main_tables, ratios_by_scenario
from bench._report.documents.short_labels import key_to, short_labels, shortened
from bench._report.summary import Summary
from bench._report.text import MISSING, optional, peaks

_MORE = "More notes"


def terminal_document(summary: Summary, *, with_details: bool) -> list[Block]:
    labels, notes = short_labels(summary), lay_out(all_notes(summary))
    blocks = [*_opening(summary), *_figures(summary), Notes(notes.shown)]
    if notes.more and not with_details:
        more = counted(len(notes.more), "more note")
        blocks.append(Paragraph(f"`bench report --details` has {more}."))
    blocks += _logs(summary)
    if with_details:
        blocks += [Paragraph(f"{_MORE}:"), Notes(notes.more)] if notes.more else []
        blocks += [*_all_figures(summary), _environment(summary, notes)]
    return [
        *shortened(blocks, labels),
        *map(Paragraph, key_to(labels)),
        Paragraph(provenance.footer(summary)),
        *summary.settings.workload.presentation().closing(summary),
    ]


def comment_document(summary: Summary) -> list[Block]:
    labels, notes = short_labels(summary), lay_out(all_notes(summary))
    of_gate = gate_blocks(summary.judgement.gate)
    blocks = [*_opening(summary), *of_gate, *_figures(summary), Notes(notes.shown)]
    folded = [
        Folded(_MORE, [Notes(notes.more)]),
        Folded("All figures", _all_figures(summary)),
        Folded("Environment", [_environment(summary, notes), *_logs(summary)]),
    ]
    return [
        *shortened(blocks, labels),
        Paragraph(" ".join([provenance.footer(summary), *(f"· {k}" for k in key_to(labels))])),
        *summary.settings.workload.presentation().closing(summary),
        *provenance.to_fill_in(provenance.command(summary.settings)),
        *shortened(folded, labels),
    ]


def recomputed_document(judgement: Judgement) -> list[Block]:
    digest, columns = judgement.run, ["backend", "status", "listeners", "memory", "grade"]
    rows = [
        [v.label, v.status, optional(v.capacity, "d"), peaks(v.memory), v.fidelity.word or MISSING]
        for v in digest.variants
    ]
    caption = f"Recomputed from the data of run {digest.run_id}, of {digest.model}"
    streams = any(variant.streams for variant in digest.variants)
    return [
        *provenance.openers(digest.weights),
        Table(caption, columns, rows, figures=range(2, 4)),
        *ratios_by_scenario([*judgement.comparisons.values()], with_heard=streams),
        measure_table(digest.measures, digest.measure_figures()),
        Notes(lay_out([Note(Kind.DISTURBANCE, disturbance=d) for d in digest.disturbances]).shown),
    ]


def report_json(summary: Summary) -> dict[str, object]:
    """Return what `bench report --format json` prints."""
    figures, notes = asdict(summary), all_notes(summary)
    del figures["judgement"], figures["record_notes"]
    return {
        **figures,
        **summary.judgement.as_json(),
        "finding": finding(summary),
        "backends": {k: b.as_json(summary.settings.workload) for k, b in summary.backends.items()},
        "settings": summary.settings.flat(),
        "notes": [note.as_json() for note in notes],
        "warnings": [note.text for note in notes],
        "background": lay_out(notes).background,
    }


def _opening(summary: Summary) -> Iterator[Block]:
    if summary.edited:
        yield Banner("EDITED: this record was changed after the run.")
    yield from provenance.openers(summary.weights)
    yield Paragraph(finding(summary), is_lead=True)
    yield from advice_blocks(summary)


def _figures(summary: Summary) -> Iterator[Block]:
    presentation = summary.settings.workload.presentation()
    if not summary.settings.workload.compares_variants:
        yield from presentation.tables(summary)
    elif summary.baseline:
        yield from (*main_tables(summary), *version_tables(summary), request_table(summary))
    yield words_table(summary)
    by_label = {label: backend.measures for label, backend in summary.backends.items()}
    yield measure_table(summary.measures, by_label)


def _all_figures(summary: Summary) -> list[Block]:
    judgement = summary.judgement
    with_heard = summary.streams or bool(judgement.heard_otherwise)
    ratios = ratios_by_scenario([*judgement.comparisons.values()], with_heard=with_heard)
    return [*ratios, *run_details.figures(summary)]


def _environment(summary: Summary, notes: Layout) -> Notes:
    return Notes([*notes.background, *run_details.environment(summary)])


def _logs(summary: Summary) -> Iterator[Block]:
    for label, backend in summary.backends.items():
        if backend.course.failure and backend.course.failure.log.strip():
            yield Paragraph(f"The end of `{label}`'s log:")
            yield Code(backend.course.failure.log)
