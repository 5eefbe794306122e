"""The tables that only some runs have: of steps and chunks, versions, words and measures."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from bench._analysis.fidelity import FidelitySummary
from bench._analysis.measures import Difference, MeasureFigures
from bench._analysis.stats.ratio import Ratio
from bench._api.measures import Measure
from bench._judge.measure_changes import MeasureChange
from bench._report.backend import Backend
from bench._report.blocks import Table
from bench._report.summary import Summary
from bench._report.text import MISSING, duration, excerpt, figure, judged_ratio, optional, size

_NOTABLE_SHARE = 0.02
"""Of a request's time. Phonemes that take less are left to the details."""


def request_table(summary: Summary) -> Table:
    """Only columns with something to say are shown. With none, the table has no rows."""
    measured = {label: b for label, b in summary.backends.items() if b.status == "ok"}
    backends = measured.values()
    columns: dict[str, Callable[[Backend], str]] = {}
    if any(map(_phonemes_matter, backends)):
        columns["phonemes"] = lambda backend: duration(backend.times.novel.text_ms)
    if is_decoded := any(backend.times.novel.tokens_per_s for backend in backends):
        columns["prefill"] = lambda backend: duration(backend.times.novel.prefill_ms)
        columns["tokens/s"] = lambda backend: optional(backend.times.novel.tokens_per_s)
    is_chunked = is_decoded or summary.streams
    if is_chunked and any(backend.times.novel.longest_gap_ms is not None for backend in backends):
        columns["first chunk"] = lambda backend: duration(backend.times.novel.first_audio_ms)
        columns["longest gap"] = lambda backend: duration(backend.times.novel.longest_gap_ms)
    if any(backend.course.failed_requests for backend in backends):
        columns["failed"] = lambda backend: f"{sum(backend.course.failed_requests.values()):,}"
    columns |= summary.settings.workload.presentation().request_columns()
    if not columns:
        return Table("", [], [])
    if not is_decoded:
        columns = {"whole": lambda backend: duration(backend.times.novel.median_ms), **columns}
    methods = "+".join(method for method in summary.text_methods if method != "frozen")
    caption = "New sentences; times are medians" + ", but for the gap" * ("longest gap" in columns)
    caption += (
        f". Turning text into phonemes ({methods}) is in no other figure"
        if "phonemes" in columns
        else ""
    )
    rows = [[label, *(cell(b) for cell in columns.values())] for label, b in measured.items()]
    return Table(caption, ["backend", *columns], rows, figures=range(1, len(columns) + 1))


def _phonemes_matter(backend: Backend) -> bool:
    text_ms, whole_ms = backend.times.novel.text_ms, backend.times.novel.median_ms
    return text_ms is not None and text_ms >= _NOTABLE_SHARE * (whole_ms or 0)


def version_tables(summary: Summary) -> list[Table]:
    """Return one for each package whose versions are all that tells its variants apart."""
    by_package: dict[str, list[tuple[tuple[str, str], Backend]]] = defaultdict(list)
    for backend in summary.backends.values():
        package, exporter = next(iter(backend.variant.exported_with.items()), ("", ""))
        if runtime := backend.variant.versions.get(package):
            by_package[package].append(((exporter, runtime), backend))
    return [
        _version_table(package, dict(cells))
        for package, cells in by_package.items()
        if len(dict(cells)) == len(cells) > 1
    ]


def _version_table(package: str, cells: Mapping[tuple[str, str], Backend]) -> Table:
    """`cells` is keyed by the exporter's version and the runtime's."""
    exporters, runtimes = (list(dict.fromkeys(versions)) for versions in zip(*cells, strict=True))
    rows = [
        [exporter, *(_version_cell(cells.get((exporter, runtime))) for runtime in runtimes)]
        for exporter in exporters
    ]
    columns = ["exported by", *(f"run by {runtime}" for runtime in runtimes)]
    caption = (
        f"Versions of {package}: the median new sentence, and the memory above a bare worker's "
        "with all programs run"
    )
    return Table(caption, columns, rows, figures=range(1, len(columns)))


def _version_cell(backend: Backend | None) -> str:
    if backend is None or backend.status != "ok":
        return backend.status if backend else MISSING
    memory = backend.runtime.programs.together.after_run_bytes if backend.runtime.programs else None
    return f"{duration(backend.times.novel.median_ms)}, {size(memory)}"


def words_table(summary: Summary) -> Table:
    """What `--transcribe` found."""
    found = {label: b.fidelity for label, b in summary.backends.items() if b.fidelity.words}
    rows = [
        [
            label,
            f"{each.words:,}",
            optional(each.word_error_rate, ".1%"),
            optional(each.reference_word_error_rate, ".1%"),
            _changed_words(each),
        ]
        for label, each in found.items()
    ]
    model = next((each.transcribed_by for each in found.values()), "")
    columns = ["backend", "words", "error rate", "reference's", "changed"]
    return Table(f"Words, as heard by {model}", columns, rows, figures=range(1, 4))


def _changed_words(fidelity: FidelitySummary) -> str:
    def change(written: str, heard: str) -> str:
        old, new = excerpt(written, 40), excerpt(heard, 40)
        if written and heard:
            return f"{old} → {new}"
        return f"lost {old}" if written else f"added {new}"

    return ", ".join(change(*each) for each in fidelity.changed_words) or MISSING


def measure_table(
    measures: Sequence[Measure], by_label: Mapping[str, Mapping[str, MeasureFigures]]
) -> Table:
    found = [(m, label, of[m.key]) for m in measures for label, of in by_label.items() if of]
    rows = [
        [
            _heading(m),
            label,
            str(f.n),
            _amount(f.mean, m),
            _difference(f.difference) or _change(f.change),
            f.reason or "",
        ]
        for m, label, f in found
    ]
    caption = "Plugins' measures: means over new sentences, and changes with 95% intervals"
    columns = [
        "measure",
        "backend",
        "n",
        "mean",
        "against the baseline",
        "why some are missing",
    ]
    return Table(caption, columns, rows, figures=range(2, 4))


def changed_measures(changes: Sequence[MeasureChange]) -> Table:
    rows = [
        [
            _heading(c.measure),
            c.label,
            _amount(c.old_mean, c.measure),
            _amount(c.new_mean, c.measure),
            _change(c.change),
        ]
        for c in changes
    ]
    columns = ["measure", "backend", "old", "new", "change"]
    return Table("Plugins' measures: means over new sentences", columns, rows, range(2, 4))


def _difference(found: Difference | None) -> str:
    if not found:
        return ""
    interval = "" if found.low is None else f" ({found.low:+.2f} to {found.high:+.2f})"
    return f"{found.mean:+.2f}{'' if found.is_shown else '?'}{interval}"


def _change(found: Ratio | None) -> str:
    verdict = f", {found.verdict}" if found and found.verdict in ("better", "worse") else ""
    return judged_ratio(found, ("lower", "higher")) + verdict


def _heading(measure: Measure) -> str:
    return f"{measure.title} ({measure.better} is better)"


def _amount(value: float | None, measure: Measure) -> str:
    return MISSING if value is None else f"{figure(value)} {measure.unit}".rstrip()
