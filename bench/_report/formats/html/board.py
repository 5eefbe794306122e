"""The board as one page. It loads nothing, and its one script only sorts and filters."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timezone

from bench._analysis.lists import counted
from bench._board.entries import Entry, Figures
from bench._board.history import History
from bench._board.tables import Board, Row, Section
from bench._digest.digest import ENGINES, UNSEEN_WEIGHTS
from bench._judge.steps import MEASURES, MEMORY
from bench._record.scenarios import NOVEL
from bench._report.blocks import Block, Code, Folded, Notes, Paragraph, Table
from bench._report.documents import board as words
from bench._report.documents import provenance
from bench._report.formats.html import markup
from bench._report.formats.html.markup import escape
from bench._report.text import MISSING, duration, figure, optional, seconds, size

MARK = '<meta name="generator" content="bench board">'

_COLUMNS = ("RTF", "repeats", "first sound", "start", "memory")
_SPELLED: tuple[Callable[[float | None], str], ...] = (optional, optional, duration, seconds, size)
_LEGEND = (
    "RTF: seconds of work for each second of speech, on new sentences. Below 1 keeps up. "
    "repeats: the same, on a sentence that was just spoken. first sound: the mean wait for it. "
    "start: from a new process to warmed up. memory: the peak, on the GPU if one is used. "
    "Each is the median of the runs; click it to see them. spread: their lowest and highest RTF. "
    "default: what `bench decide` chooses there, from paired runs and with the start counted."
)
_POST = "bench report run.jsonl --format markdown | gh issue comment NUMBER -F -"


def render_board(board: Board) -> str:
    ids = itertools.count(1)
    lead = f"From {counted(board.runs, 'run')}. A backend is listed only if its audio was right."
    body = [
        markup.render([Paragraph(lead)]),
        '<p hidden><label>Filter the rows <input type="search" id="filter"></label></p>',
        *(part for section in board.sections for part in _section(section, ids)),
        markup.render([Paragraph(_LEGEND)] if board.sections else []),
        *(part for history in board.histories for part in _history(history)),
        *_left_out(board),
    ]
    return markup.page("bench board", body, head=MARK, script="board.js")


def _section(section: Section, ids: Iterator[int]) -> Iterator[str]:
    work, rows = section.work, {f"runs-{next(ids)}": row for row in section.rows}
    yield f"<h2>{markup.prose(words.title(work))}</h2>"
    weights = section.rows[0].entries[0].run.weights
    yield markup.render(provenance.openers(weights))
    if weights.sha256 not in ("", UNSEEN_WEIGHTS):
        yield f'<p class="caption">Weights {escape(weights.sha256[:12])}</p>'
    if work.model == ENGINES:
        order = "In order of their time for the same text. RTF flatters a voice that speaks slowly."
        yield f'<p class="caption">{order}</p>'
    names = "".join(f'<th scope="col">{name}</th>' for name in ("hardware", "backend"))
    figures = (
        f'<th scope="col" class="figure">{name}</th>' for name in (*_COLUMNS, "runs", "spread")
    )
    yield (
        '<div class="scroll"><table class="board">'
        f"<thead><tr>{names}{''.join(figures)}</tr></thead>"
        f"<tbody>{''.join(itertools.starmap(_row, rows.items()))}</tbody></table></div>"
    )
    yield from itertools.starmap(_runs, rows.items())
    gaps = [
        [gap.hardware, words.gap_in_words(gap).replace("`", ""), words.gap_command(gap)]
        for gap in section.gaps
    ]
    if gaps:
        wanted = Table("", ["hardware", "wanted", "command"], gaps)
        post: list[Block] = [Paragraph("To post a run:"), Code(_POST)]
        yield markup.render([Folded(f"Missing measurements ({len(gaps):,})", [wanted, *post])])


def _row(anchor: str, row: Row) -> str:
    def cell(name: str, value: float | None, text: str) -> str:
        inner = f'<a href="#{anchor}">{text}</a>' if value is not None else text
        key = "" if value is None else f' data-value="{value:.6g}"'
        return f'<td class="figure" data-name="{name}"{key}>{inner}</td>'

    threads = f" <small>{counted(row.threads, 'thread')}</small>" if row.threads else ""
    default = ' <b class="default">default</b>' * row.is_default
    low, high = row.spread or (None, None)
    cells = [
        *map(cell, _COLUMNS, row.figures, _spelled(row.figures)),
        cell("runs", len(row.entries), f"{len(row.entries):,}"),
        cell("spread", high / low, f"{figure(low)}–{figure(high)}")
        if low and high
        else cell("spread", None, MISSING),
    ]
    return (
        f'<tr id="row-{anchor}"><td>{escape(row.hardware)}{threads}</td>'
        f"<td>{escape(row.backend)}{default}</td>{''.join(cells)}</tr>"
    )


def _runs(anchor: str, row: Row) -> str:
    columns = ["run", "date", *_COLUMNS, "sentences", "audio", "versions", "note"]
    rows = [_run(entry) for entry in row.entries]
    table = Table("", columns, rows, range(2, 3 + len(_COLUMNS)))
    return (
        f'<section class="runs" id="{anchor}" tabindex="-1"><h3>{escape(row.backend)} on '
        f"{escape(row.hardware)}</h3>{markup.render([table])}"
        f'<a href="#row-{anchor}">Back</a></section>'
    )


def _run(entry: Entry) -> list[str]:
    run, variant = entry.run, entry.variant
    driver = {"driver": variant.driver} if variant.driver else {}
    return [
        run.run_id[:8],
        run.started[:10],
        *_spelled(entry.figures),
        f"{sum(round_[NOVEL].n for round_ in variant.rounds):,}",
        variant.fidelity.word or MISSING,
        provenance.versions([variant.versions, driver, {"bench": run.tool_version}]),
        " ".join(run.disturbances),
    ]


def _spelled(figures: Figures) -> list[str]:
    return [spell(value) for spell, value in zip(_SPELLED, figures, strict=True)]


def _history(history: History) -> Iterator[str]:
    from bench._report.formats.html import plots  # Matplotlib is slow to import.

    points = history.points
    yield f"<h2>History of <code>{escape(history.backend)}</code></h2>"
    finding = Paragraph(words.history_finding(history), is_lead=True)
    yield markup.render([*provenance.banners(history.work.weights), finding])
    commits = [point.code.commit[:7] for point in points]
    places = {point.code.commit: place for place, point in enumerate(points)}
    figures = []
    for measure in MEASURES:
        scale, unit = (2**20, "MiB") if measure == MEMORY else (1, "ms")
        measured = {n: v / scale for n, p in enumerate(points) if (v := p.measured(measure))}
        chained = {
            n: p.chained[measure] / scale for n, p in enumerate(points) if measure in p.chained
        }
        links = [
            (places[p.since.commit], n)
            for n, p in enumerate(points)
            if p.since and measure in p.changes
        ]
        steps = [place for place, point in enumerate(points) if measure in point.steps]
        if measured:
            image = plots.over_commits(commits, unit, measured, chained, links, steps)
            caption = "Hollow: as measured, on whatever machine."
            caption += " Line: each commit against the one before. Orange: a step." * bool(links)
            figures.append(markup.figure(words.NAMES[measure].capitalize(), caption, image))
    faults = {place: float(point.faults) for place, point in enumerate(points)}
    worse = [place for place, point in enumerate(points) if point.regressions]
    image = plots.over_commits(commits, "faults", faults, {}, [], worse)
    caption = "Faulty outputs and failed requests. Orange: the audio got worse."
    yield markup.grid([*figures, markup.figure("Faults", caption, image)])
    rows = [
        [
            point.code.commit[:7],
            datetime.fromtimestamp(point.code.time, timezone.utc).date().isoformat(),
            "step" * bool(words.steps_in_words(point)),
            point.since.commit[:7] if point.since else MISSING,
            *(words.change_in_words(point, measure) for measure in MEASURES),
            words.audio_in_words(point),
        ]
        for point in reversed(points)
    ]
    caption = (
        f"{words.title(history.work)}. One comparison in twenty differs by chance, so a commit "
        "is marked as a step only on stronger evidence."
    )
    columns = ["commit", "date", "", "against", *words.NAMES.values(), "audio"]
    yield markup.render([Table(caption, columns, rows)])


def _left_out(board: Board) -> Iterator[str]:
    rows: Sequence[Sequence[str]] = [
        [entry.run.run_id[:8], entry.hardware, entry.variant.label, why]
        for entry, why in board.left_out
    ]
    if count := len(rows) + len(board.problems):
        table = Table("", ["run", "hardware", "backend", "reason"], rows)
        yield markup.render([Folded(f"Left out ({count:,})", [table, Notes(board.problems)])])
