"""Draws a document with rich."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

from rich import box
from rich.cells import cell_len
from rich.console import Console, JustifyMethod, RenderableType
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
_SHORT, _LABEL, _GAP = 13, 24, 2
"""In characters: a cell and a label that are never folded, and the space between columns."""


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
    names = [Text(printable(name)) for name in table.columns]
    widths = _widths(list(zip(names, *rows, strict=True)), width)
    # Left to itself, rich would split labels, cut figures and drop columns to fit.
    drawn.width = sum(widths) + _GAP * (len(widths) - 1)
    for index, (name, own) in enumerate(zip(names, widths, strict=True)):
        side: JustifyMethod = "right" if index in table.figures else "left"
        drawn.add_column(name, justify=side, overflow="fold", width=own)
    for row in rows:
        for cell in row[1:]:
            for pattern, style in _STYLES.items():
                cell.highlight_regex(pattern, style)
        drawn.add_row(*row)
    return drawn


def _widths(columns: Sequence[Sequence[Text]], available: int) -> list[int]:
    """Give each column, whose first cell is its name, the least that it needs. Share the rest."""
    wanted = [max(cell.cell_len for cell in column) for column in columns]
    widths = []
    for index, (name, *cells) in enumerate(columns):
        widest = max(cell.cell_len for cell in cells)
        is_whole = widest <= (_SHORT if index else _LABEL)
        words = (word for cell in (name, *cells) for word in cell.plain.split())
        longest = min(max(map(cell_len, words), default=0), _SHORT)
        widths.append(wanted[index] if is_whole else longest)
    for _ in range(available - sum(widths) - _GAP * (len(widths) - 1)):
        if folded := [index for index, own in enumerate(widths) if own < wanted[index]]:
            widths[min(folded, key=widths.__getitem__)] += 1
    return widths


def _notes(notes: Notes) -> RichTable:
    grid = RichTable.grid(padding=(0, 1, 0, 0))
    grid.add_column()
    grid.add_column(overflow="fold")
    for item in notes.items:
        grid.add_row("*", Text(printable(item)))
    return grid
