"""What only some runs have: phonemes, decoding steps, chunks, failures and a replay's mean."""

from collections.abc import Callable

from bench._report.blocks import Table
from bench._report.summary import Backend, Summary
from bench._report.text import duration, optional

_NOTABLE_SHARE = 0.02
"""Of a request's time. Phonemes that take less are left to the details."""


def request_table(summary: Summary) -> Table:
    """Only columns with something to say are shown. With none, the table has no rows."""
    measured = {label: b for label, b in summary.backends.items() if b.status == "ok"}
    backends = measured.values()
    columns: dict[str, Callable[[Backend], str]] = {}
    if any(map(_phonemes_matter, backends)):
        columns["phonemes"] = lambda backend: duration(backend.novel.text_ms)
    if is_decoded := any(backend.novel.tokens_per_s for backend in backends):
        columns["prefill"] = lambda backend: duration(backend.novel.prefill_ms)
        columns["tokens/s"] = lambda backend: optional(backend.novel.tokens_per_s)
    is_chunked = is_decoded or summary.streams
    if is_chunked and any(backend.novel.longest_gap_ms is not None for backend in backends):
        columns["first chunk"] = lambda backend: duration(backend.novel.first_audio_ms)
        columns["longest gap"] = lambda backend: duration(backend.novel.longest_gap_ms)
    if any(backend.failed_requests for backend in backends):
        columns["failed"] = lambda backend: f"{sum(backend.failed_requests.values()):,}"
    columns |= summary.settings.workload.presentation().request_columns()
    if not columns:
        return Table("", [], [])
    if not is_decoded:
        columns = {"whole": lambda backend: duration(backend.novel.median_ms), **columns}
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
    text_ms, whole_ms = backend.novel.text_ms, backend.novel.median_ms
    return text_ms is not None and text_ms >= _NOTABLE_SHARE * (whole_ms or 0)
