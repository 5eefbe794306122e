"""Writes the figures of docs/results.md and the README, and their picture, from results/.

    make results

A page marks each place with `<!-- KIND RECORD... -->` and `<!-- end -->`. Its prose is left alone.
"""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from bench._analysis.footnotes import disturbances
from bench._analysis.grouping import group
from bench._analysis.summary import Backend, Summary, summarize
from bench._record.record import Record, read_record
from bench._report.blocks import Block, Folded, Notes, Paragraph, Table
from bench._report.documents import provenance
from bench._report.documents.run import comment_document
from bench._report.formats import markdown
from bench._report.formats.html.plots import COLOURS
from bench._report.text import duration, judged_ratio, seconds, size

ROOT = Path(__file__).parents[1]
PAGES = (ROOT / "README.md", ROOT / "docs/results.md")
_PICTURE = ROOT / "docs/results.svg"
_PICTURED = "kokoro-cpu-backends"
_PLACE = re.compile(r"(<!-- (\w+) ([\w -]+) -->\n).*?(<!-- end -->)", re.DOTALL)


def with_figures(page: str) -> str:
    def filled(place: re.Match[str]) -> str:
        blocks = _KINDS[place[2]]([_read(name) for name in place[3].split()])
        return f"{place[1]}\n{markdown.render(blocks)}\n{place[4]}"

    return _PLACE.sub(filled, page)


def _read(name: str) -> Record:
    return read_record(ROOT / f"results/{name}.jsonl")


def _headline(records: Sequence[Record]) -> list[Block]:
    (summary,) = map(summarize, records)
    rows = [
        [
            label,
            duration(backend.novel.median_ms),
            "baseline" if label == summary.baseline else _ratio(summary, label),
            seconds(backend.cold.total_ms),
            size(backend.memory.peak_rss_bytes),
            ": ".join([str(backend.fidelity.grade), *backend.fidelity.deviations[:1]]),
        ]
        for label, backend in summary.backends.items()
    ]
    caption = f"{provenance.workload(summary)}, on {provenance.processor(summary.machine)}:"
    columns = ["backend", "new sentence", "time ratio", "cold start", "memory", "audio"]
    return [Table(caption.capitalize()[0] + caption[1:], columns, rows, figures=range(1, 5))]


def _ratio(summary: Summary, label: str) -> str:
    found = summary.comparison(label, "novel")
    return judged_ratio(found) + (f", {found.caveat}" if found and found.caveat else "")


def _run(records: Sequence[Record]) -> list[Block]:
    """The run's pull-request comment, with only those notes that bear on trust in it."""
    (record,) = records
    blocks = comment_document(summarize(record))
    kept = [
        block
        for block in blocks
        if not isinstance(block, Folded | Notes) and not getattr(block, "is_lead", False)
    ]
    return [*kept[:-1], Notes(disturbances(record, group(record))), kept[-1]]


def _by_steps(records: Sequence[Record]) -> list[Block]:
    def total(backend: Backend, name: str) -> str:
        return f"{sum(counts.totals.get(name, 0) for counts in backend.counts.values()):.0f}"

    def warm_up(backend: Backend) -> str:
        return seconds((backend.cold.first_ms or 0) + (backend.cold.warmup_ms or 0))

    summaries = [summarize(record) for record in records]
    rows = [
        [
            label,
            summary.settings.model_options["steps"],
            *(total(backend, name) for name in ("step_shapes", "graphs")),
            warm_up(backend),
            size(backend.memory.peak_rss_bytes),
        ]
        for label in summaries[0].backends
        for summary in summaries
        for backend in [summary.backends[label]]
    ]
    first = summaries[0]
    assert first.weights is not None
    columns = ["backend", "steps", "shapes", "graphs", "first three requests", "memory"]
    return [
        *provenance.banners(first.weights.kind),
        Paragraph(first.weights.caveats[-1]),
        Table("Totals over one process of four sentences:", columns, rows, figures=range(1, 6)),
        _run(records[:1])[-1],
    ]


_KINDS: dict[str, Callable[[Sequence[Record]], list[Block]]] = {
    "headline": _headline,
    "run": _run,
    "steps": _by_steps,
}


def draw(summary: Summary) -> Figure:
    figure = Figure(figsize=(8.4, 2.9), layout="constrained")
    time, cold, memory = figure.subplots(1, 3, sharey=True, width_ratios=(2, 1, 1))
    for label, backend in summary.backends.items():
        found = summary.comparison(label, "novel")
        ink = COLOURS[0] if found else COLOURS[-1]
        time.barh(label, found.ratio if found else 1, color=ink)
        if found and found.low and found.high:
            time.plot([found.low, found.high], [label, label], "|-", color="black", linewidth=1)
        cold.barh(label, (backend.cold.total_ms or 0) / 1000, color=ink)
        memory.barh(label, (backend.memory.peak_rss_bytes or 0) / 2**30, color=ink)
    time.invert_yaxis()
    time.set_xlabel(f"time for a new sentence, against {summary.baseline} (95% interval)")
    cold.set_xlabel("cold start, s")
    memory.set_xlabel("peak memory, GiB")
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(left=False)
    return figure


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(with_figures(path.read_text(encoding="utf-8")), encoding="utf-8")
    with mpl.rc_context({"svg.hashsalt": "bench", "svg.fonttype": "none"}):
        draw(summarize(_read(_PICTURED))).savefig(_PICTURE, metadata={"Date": None})
