"""Splits lines into cells. A stray quote costs at most its own row's tidiness, never other rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bench._corpus.readers.reading import sample, share

_MOST_LINES_IN_A_CELL = 1000
_LINES_TO_JUDGE = 2000
_LAST_QUOTE = re.compile(r'(?<!\d)"$')


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    has_quoting: bool
    is_tight: bool
    """Whether delimiters go without a space, so that one with a space belongs to a sentence."""
    width: int | None = None
    """Of most rows of CSV. A well-formed row of this width is trusted, however many its lines."""

    @classmethod
    def of(cls, lines: Sequence[str], delimiter: str) -> "Dialect":
        some = [line for line in sample(lines) if delimiter in line]
        if delimiter in ",;":
            is_tight = share([re.search(rf"{delimiter}(?! )", line) for line in some]) > 0.5
            return cls(delimiter, True, is_tight, _usual_width(lines, delimiter))
        # Speech data sets take quotes literally. Only a writer of CSV doubles or wraps them all.
        cells = [[cell.strip() for cell in line.split(delimiter)] for line in some]
        doubles = any(_is_quoted(cell) and '""' in cell[1:-1] for row in cells for cell in row)
        wraps = len(cells) > 1 and share([any(map(_is_quoted, row)) for row in cells]) > 0.9
        bar = re.escape(delimiter)
        # A quoted cell around a delimiter or a line break.
        enclosing = rf'(^|{bar})"[^"{bar}\n]*[{bar}\n][^"{bar}\n]*"({bar}|$)'
        encloses = (
            re.search(enclosing, "\n".join(lines[:_LINES_TO_JUDGE]), re.MULTILINE) is not None
        )
        return cls(delimiter, doubles or wraps or encloses, False)


def split_rows(lines: Sequence[str], dialect: Dialect) -> Iterator[list[str]]:
    """Yield the rows that hold anything. Their cells keep the spaces around them."""
    delimiter, index = dialect.delimiter, 0
    while index < len(lines):
        line = lines[index]
        if dialect.has_quoting and '"' in line:
            cells, used = _quoted_row(lines, index, dialect)
        else:
            cells, used = line.split(delimiter), 1
        index += used
        if line.strip(f'{delimiter} \t"') or used > 1:
            yield cells


def rejoined(cells: list[str], dialect: Dialect) -> list[str]:
    """Mend sentences that were split at their own commas, for want of quotes."""
    if not dialect.is_tight:
        return cells
    groups = [[cells[0]]]
    for cell in cells[1:]:
        if cell.startswith(" "):
            groups[-1].append(cell)
        else:
            groups.append([cell])
    return [dialect.delimiter.join(group) for group in groups]


def _usual_width(lines: Sequence[str], delimiter: str) -> int | None:
    start = (line.strip(" ") + "\n" for line in lines[:_LINES_TO_JUDGE])
    reader = csv.reader(start, delimiter=delimiter, skipinitialspace=True, strict=True)
    widths = Counter[int]()
    while True:
        try:
            widths.update(len(row) for row in reader if len(row) > 1)
        except csv.Error:  # The reader goes on with the next line.
            continue
        return max(widths, key=widths.__getitem__, default=None)


def _quoted_row(lines: Sequence[str], start: int, dialect: Dialect) -> tuple[list[str], int]:
    """Return the cells of the row that begins at `start`, and how many lines it takes."""
    delimiter, first = dialect.delimiter, lines[start]
    end = min(len(lines), start + _MOST_LINES_IN_A_CELL)
    is_loose = f'{delimiter} "' in first and not dialect.is_tight
    reader = csv.reader(
        (lines[number].strip(" ") + "\n" for number in range(start, end)),
        delimiter=delimiter,
        skipinitialspace=is_loose,
        strict=True,
    )
    try:
        cells = next(reader)
        swallowed = (
            [] if len(cells) == dialect.width else lines[start + 1 : start + reader.line_num]
        )
        if not any(_looks_like_a_row(line, first, dialect) for line in swallowed):
            if first.count('"') == reader.line_num == 1:  # A quote that closes nothing.
                cells = [_LAST_QUOTE.sub("", cell) for cell in cells]
            return cells, reader.line_num
    except csv.Error:
        pass
    cells = rejoined(first.split(delimiter), dialect)
    return [_without_stray_quotes(cell) for cell in cells], 1


def _looks_like_a_row(line: str, neighbour: str, dialect: Dialect) -> bool:
    """Whether a line that a quoted cell would swallow is rather the next row."""
    before, found, after = line.partition(dialect.delimiter)
    if not found or before.endswith('"') or (dialect.is_tight and after.startswith(" ")):
        return False
    return dialect.is_tight or before.count(" ") <= neighbour.split(dialect.delimiter)[0].count(" ")


def _without_stray_quotes(cell: str) -> str:
    text = cell.strip()
    if _is_quoted(text):
        return text[1:-1].replace('""', '"')
    return cell.replace('"', "", 1) if text.startswith('"') and text.count('"') % 2 else cell


def _is_quoted(cell: str) -> bool:
    return len(cell) > 1 and cell[0] == cell[-1] == '"'
