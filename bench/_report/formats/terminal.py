"""Draws a document with rich."""

import textwrap
from collections.abc import Iterable, Iterator
from typing import IO

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table as RichTable
from rich.text import Text

from bench._report.blocks import Banner, Block, Code, Folded, Notes, Paragraph, Table
from bench._report.escaping import printable, printable_lines

_STYLES = {
    r"\b(faster|smaller|sooner|shorter)(?= \(|$)|\bmatches$": "green",
    r"\b(close|undecided)$|\b\w+\?": "yellow",
    r"\b(slower|larger|later|longer)(?= \(|$)": "red",
    r"\b(differs|broken|unavailable|fallback|failed|timeout|out-of-memory)$": "red",
}
_SHORT, _GAP = 13, 2
"""In characters: a cell that is never folded, and the space between columns."""


class _Verbatim(Text):
    """Text whose long lines are left for the terminal to fold."""


def draw(blocks: Iterable[Block], stream: IO[str]) -> None:
    console = Console(file=stream, highlight=False, markup=False, emoji=False)
    with console.capture() as captured:
        for index, renderable in enumerate(_renderables(blocks, console.width)):
            if index:
                console.print()
            # A command that was broken into lines could not be pasted.
            console.print(renderable, crop=False, soft_wrap=isinstance(renderable, _Verbatim))
    stream.write("".join(line.rstrip() + "\n" for line in captured.get().splitlines()))


def _renderables(blocks: Iterable[Block], width: int) -> Iterator[RenderableType]:
    for block in blocks:
        match block:
            case Banner():
                yield Text(printable(block.text), style="bold yellow")
            case Paragraph():
                yield Text(printable(block.text), style="bold" if block.is_lead else "")
            case Table() if block.rows:
                yield Text(printable(block.caption), style="dim")
                yield _table(block.trimmed(), width)
            case Notes() if block.items:
                yield _notes(block)
            case Code():
                yield _Verbatim(textwrap.indent(printable_lines(block.text), "  "))
            case Folded():
                yield from _renderables(block.blocks, width)


def _table(table: Table, width: int) -> RichTable:
    drawn = RichTable(
        box=box.SIMPLE_HEAD,
        show_header=any(table.columns),
        show_edge=False,
        padding=(0, 1, 0, 0),
        pad_edge=False,
    )
    rows = [[Text(printable(cell)) for cell in row] for row in table.rows]
    narrowest = -_GAP
    for index, name in enumerate(table.columns):
        is_figure = index in table.figures
        widest = max(len(row[index]) for row in rows)
        is_rigid = widest <= _SHORT and index > 0
        narrowest += _GAP + max(min(widest, _SHORT), len(name) if is_rigid or not index else 0)
        # Text folds onto further lines, so that a figure is never split or cut.
        drawn.add_column(
            Text(printable(name)),
            justify="right" if is_figure else "left",
            overflow="fold",
            no_wrap=is_rigid,
            min_width=min(widest, _SHORT) if is_figure else None,
        )
    if narrowest > width:  # To fit, rich would drop columns and cut figures.
        drawn.width = narrowest
    for row in rows:
        for cell in row[1:]:
            for pattern, style in _STYLES.items():
                cell.highlight_regex(pattern, style)
        drawn.add_row(*row)
    return drawn


def _notes(notes: Notes) -> RichTable:
    grid = RichTable.grid(padding=(0, 1, 0, 0))
    grid.add_column()
    grid.add_column(overflow="fold")
    for item in notes.items:
        grid.add_row("*", Text(printable(item)))
    return grid
