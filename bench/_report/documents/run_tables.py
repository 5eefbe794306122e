"""A run's main tables: each backend's figures, and its ratios to the baseline."""

from collections.abc import Iterator, Sequence

from bench._analysis.heard import STALL_ALLOWANCE_MS
from bench._analysis.names import plain_name
from bench._judge.judgement import Comparison
from bench._record.scenarios import BY_EAR, COMPARED, HEARD, NOVEL, REPEAT, REVISIT
from bench._report.backend import Backend
from bench._report.blocks import Block, Paragraph, Table
from bench._report.documents import provenance
from bench._report.summary import Summary
from bench._report.text import (
    MISSING,
    RATIO_KEY,
    RTF_MEANING,
    SIZES,
    duration,
    judged_comparison,
    judged_ratio,
    judged_time,
    optional,
    peaks,
    seconds,
    size,
)

_PAIRS_KEY = (
    "A pair is the same work done by both. typical: the average ratio of a pair. "
    "in total: the ratio of their sums, which decides the verdict"
)
_PAUSES_KEY = f"Pauses are compared with {STALL_ALLOWANCE_MS} ms added to both sides"


def main_tables(summary: Summary) -> list[Block]:
    # A run without immediate repeats shows its later ones in their place.
    has_repeats = any(backend.times.repeat.n for backend in summary.backends.values())
    again = REPEAT if has_repeats else REVISIT
    figures = _figures(summary, again)
    return [figures, _legend(figures, again, summary), *_ratios(summary, again)]


def ratios_by_scenario(comparisons: Sequence[Comparison], *, with_heard: bool) -> Iterator[Table]:
    """A table for each backend, so that no label or caveat crowds the figures."""

    def row(c: Comparison) -> list[str]:
        if c.scenario not in (*COMPARED, *BY_EAR):
            return [c.scenario, "", judged_ratio(c.judged, SIZES), str(c.pairs)]
        ratios = (judged_time(c.scenario, c), judged_comparison(c))
        return [plain_name(c.scenario), *ratios, str(c.pairs)]

    columns = ["what", "typical", "in total", "pairs"]
    key = f". {_PAIRS_KEY}. {RATIO_KEY}" + (f". {_PAUSES_KEY}" if with_heard else "")
    for backend, baseline in dict.fromkeys((c.backend, c.baseline) for c in comparisons):
        own = [c for c in comparisons if c.backend == backend]
        own = own if with_heard else [c for c in own if c.scenario not in HEARD]
        caveat = f", {own[0].caveat}," if own[0].caveat else ""
        caption = f"`{backend}`{caveat} against `{baseline}`{key}"
        yield Table(caption, columns, list(map(row, own)), figures=range(3, 4))
        key = ""


def _figures(summary: Summary, again: str) -> Table:
    def cells(backend: Backend) -> list[str]:
        if backend.status != "ok":
            return [backend.status if name == "new" else MISSING for name in columns[1:]]
        novel = backend.times.novel
        heard = (novel.audible_ms, novel.stall_ms)[: len(of_sound)]
        repeated = () if are_engines else (backend.times.latency(again).median_ms,)
        return [
            *map(duration, (*heard, novel.median_ms, *repeated)),
            optional(novel.rtf),
            optional(novel.cpu_rtf),
            seconds(backend.times.cold.total_ms),
            peaks(backend.memory.by_name()),
            *([size(backend.variant.model_bytes)] if are_engines else ()),
            *(optional(backend.measures[m.key].mean, ".2f") for m in qualities),
            *([optional(backend.fidelity.word_error_rate, ".1%")] if are_engines else ()),
            backend.fidelity.word or MISSING,
        ]

    apart = (backend.variant.is_apart for backend in summary.backends.values())
    are_engines = any(apart) and len(summary.backends) > 1
    of_sound = HEARD if summary.streams else HEARD[:are_engines]
    qualities = [measure for measure in summary.measures if measure.tolerance]
    columns = [
        "backend",
        *map(plain_name, of_sound),
        *(["new"] if are_engines else ["new", "repeated"]),
        *("RTF", "CPU", "start", "memory"),
        *["files"] * are_engines,
        *(measure.key.upper() for measure in qualities),
        *["WER"] * are_engines,
        summary.graded,
    ]
    rows = [[label, *cells(backend)] for label, backend in summary.backends.items()]
    return Table(provenance.workload(summary), columns, rows, range(1, len(columns) - 1))


def _legend(figures: Table, again: str, summary: Summary) -> Paragraph:
    shown = figures.trimmed().columns
    meanings = {
        "first sound": "the wait until sound is heard",
        "pauses": "the mean wait after that",
        "new": "the median time for a sentence",
        "repeated": "the same sentence again" + (", after others" if again == REVISIT else ""),
        "RTF": RTF_MEANING,
        "CPU": "the same in CPU seconds, of all its threads and processes",
        "start": "from a new process to warmed up",
        "files": "the model's size on disk",
        **{
            m.key.upper(): f"the mean {m.title}, a score for how it sounds; {m.better} is better"
            for m in summary.measures
            if m.tolerance
        },
        "WER": "the share of words that were misheard",
    }
    told = [f"{name}: {text}." for name, text in meanings.items() if name in shown]
    if any(backend.fidelity.word == "healthy" for backend in summary.backends.values()):
        told.append("healthy: no output is cut off, too long, noisy or a duplicate.")
    return Paragraph(" ".join(told))


def _ratios(summary: Summary, again: str) -> Iterator[Table]:
    def row(novel: Comparison, scenarios: Sequence[str]) -> list[str]:
        name = novel.backend + (f" ({novel.caveat})" if novel.caveat else "")
        return [name, *(judged_comparison(summary.comparison(novel.backend, s)) for s in scenarios)]

    key = f". {RATIO_KEY}."
    on_novel = [c for c in summary.comparisons if c.scenario == NOVEL]
    for baseline in dict.fromkeys(c.baseline for c in on_novel):
        rivals = [c for c in on_novel if c.baseline == baseline]
        columns, rows = ["backend", "new", "repeated"], [row(c, (NOVEL, again)) for c in rivals]
        yield Table(f"Against `{baseline}`{key}", columns, rows)
        if summary.streams:
            caption = f"As a listener hears it, against `{baseline}`. {_PAUSES_KEY}."
            heard = [row(novel, HEARD) for novel in rivals]
            yield Table(caption, ["backend", *map(plain_name, HEARD)], heard)
        key = "."
