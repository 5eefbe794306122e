"""Splits lines into cells, so that a stray quote never swallows the rows below it."""

import csv
import re
import statistics
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from bench._corpus.readers.reading import sample, share

_MOST_LINES_IN_A_CELL = 1000
_QUOTED = re.compile(r'\s*"(.*)"\s*')


class Dialect(NamedTuple):
    delimiter: str
    has_quoting: bool = True
    is_tight: bool = False  # Whether a delimiter with a space after it belongs to a sentence.
    width: int = 0  # Of most rows of CSV. A row of this width is trusted, however many its lines.


def find_dialect(lines: Sequence[str], delimiter: str) -> Dialect:
    some = [line for line in sample(lines) if delimiter in line]
    start, mark = "\n".join(lines[:2000]), re.escape(delimiter)
    if delimiter in ",;":
        bare = re.sub(rf'(?m)(?:^|(?<={mark})) *"(?:[^"]|"")*" *(?={mark}|$)', "", start)
        widths = [line.count(delimiter) + 1 for line in bare.split("\n") if delimiter in line]
        is_tight = share(re.compile(rf"{mark}(?! )").search, some) > 0.5
        return Dialect(delimiter, True, is_tight, statistics.mode(widths or [0]))
    # Speech data sets take quotes literally. A CSV writer shows itself by doubling them, by quoting
    # in every row, or by quoting a delimiter or a line break.
    quoted = [[*filter(None, map(_QUOTED.fullmatch, line.split(delimiter)))] for line in some]
    doubles = any('""' in cell[1] for row in quoted for cell in row)
    encloses = re.search(rf'(?m)(^|{mark})"[^"{mark}\n]*[{mark}\n][^"{mark}\n]*"({mark}|$)', start)
    return Dialect(delimiter, bool(doubles or encloses or (some[1:] and share(bool, quoted) > 0.9)))


def split_rows(lines: Sequence[str], dialect: Dialect) -> Iterator[list[str]]:
    """Yield the rows that hold anything. Their cells keep the spaces around them."""
    index = 0
    while index < len(lines):
        line = lines[index]
        if dialect.has_quoting and '"' in line:
            cells, used = _quoted_row(lines, index, dialect)
        else:
            cells, used = line.split(dialect.delimiter), 1
        index += used
        if line.strip(f'{dialect.delimiter} \t"') or used > 1:
            yield cells


def rejoined(cells: list[str], dialect: Dialect) -> list[str]:
    """Mend sentences that were split at their own commas, for want of quotes."""
    if not dialect.is_tight:
        return cells
    return "\0".join(cells).replace("\0 ", f"{dialect.delimiter} ").split("\0")


def _quoted_row(lines: Sequence[str], start: int, dialect: Dialect) -> tuple[list[str], int]:
    """Return the cells of the row that begins at `start`, and how many lines it takes."""
    mark, first = dialect.delimiter, lines[start]
    end = min(len(lines), start + _MOST_LINES_IN_A_CELL)
    rest = (lines[number].strip(" ") + "\n" for number in range(start, end))
    is_loose = f'{mark} "' in first and not dialect.is_tight
    reader = csv.reader(rest, delimiter=mark, skipinitialspace=is_loose, strict=True)
    with suppress(csv.Error):
        cells = next(reader)
        inside = [] if len(cells) == dialect.width else lines[start + 1 : start + reader.line_num]
        if not any(_looks_like_a_row(line, first, dialect) for line in inside):
            if first.count('"') == reader.line_num == 1:  # A quote that closes nothing.
                cells = [re.sub(r'(?<!\d)"$', "", cell) for cell in cells]
            return cells, reader.line_num
    return [_without_stray_quotes(cell) for cell in rejoined(first.split(mark), dialect)], 1


def _looks_like_a_row(line: str, neighbour: str, dialect: Dialect) -> bool:
    """Whether a line that a quoted cell would swallow is rather the next row."""
    before, found, after = line.partition(dialect.delimiter)
    if not found or before.endswith('"') or (dialect.is_tight and after.startswith(" ")):
        return False
    return dialect.is_tight or before.count(" ") <= neighbour.split(dialect.delimiter)[0].count(" ")


def _without_stray_quotes(cell: str) -> str:
    if quoted := _QUOTED.fullmatch(cell):
        return quoted[1].replace('""', '"')
    return re.sub(r'^(\s*)"', r"\1", cell) if cell.count('"') % 2 else cell
