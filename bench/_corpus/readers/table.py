"""Rows and columns: CSV, TSV, and the pipe-separated lists of speech data sets."""

import re
import statistics
from collections import Counter
from collections.abc import Sequence

from bench._corpus.readers.cells import (
    SILENT,
    SILENT_ROLES,
    is_column_name,
    is_id,
    is_sentence,
    is_wording,
)
from bench._corpus.readers.columns import Column, ambiguity, choose_column
from bench._corpus.readers.markdown import has_table_among_prose
from bench._corpus.readers.reading import TEMPLATE_TAG, Reading, Source, Unreadable, sample, share
from bench._corpus.readers.table_rows import Dialect, find_dialect, rejoined, split_rows

_NAMES = {"\t": "TSV", "|": "pipe-separated", ";": "semicolon-separated", ",": "CSV", "~": "pairs"}
_DELIMITERS = {None: "\t|;,", "csv": ",;", "tsv": "\t", "pipe": "|"}
_MOST_TITLE_ROWS = 12
_LINES_TO_JUDGE = 400
_MOST_COLUMNS = 1000
_NO_NAME = re.compile(r"""^(?!(?i:n[or]|num)\.$).*[.!?]["”]?$|[|\t]|^(?:\S+ ){12}""")
_THOUSANDS = re.compile(r"\d,\d{3}\b")
# `written~spoken`. In a sentence, a tilde means "about", joins a range, or draws out a word.
_PAIR = re.compile(r"(?!.*\d ?~ ?\d)[^~|\t]*[^~|\s](?:~| ~ )[^~|\s][^~|\t]*")


def is_table(source: Source) -> bool:
    found = _find_delimiter(source)
    is_in_a_page = found == "|" and has_table_among_prose(source)
    return source.column is not None or (found is not None and not is_in_a_page)


def read_table(source: Source) -> Reading:
    delimiter = _find_delimiter(source) or _DELIMITERS[source.layout or "csv"][0]
    dialect = find_dialect(source.lines, delimiter)
    rows = list(split_rows(_unframed(source.lines) if delimiter == "|" else source.lines, dialect))
    start, header = (0, []) if delimiter == "~" else _find_start(rows, dialect)
    body = [row for row in rows[start:] if not header or row != rows[start - 1]]
    if len(body) > 1 and body[-1][0].strip(" :").lower() in ("total", "sum", "count"):
        body = body if any(is_wording(cell.strip()) for cell in body[-1][1:]) else body[:-1]
    if not body:
        raise Unreadable("has no rows below its header.", "Add some sentences.")
    if (width := _width(sample(body), header, dialect)) > _MOST_COLUMNS:
        raise Unreadable(f"has over {_MOST_COLUMNS:,} columns.", "Keep the one with the text.")
    body = [rejoined(row, dialect) if len(row) > width else row for row in body]
    some = [row for row in sample(body) if len(row) <= width] or sample(body)
    columns = _columns(header, some, width)
    if delimiter == "~" and source.column is None:  # Either form may be the one to test.
        raise ambiguity(columns)
    chosen = choose_column(columns, source.column)
    roles = [column.number - 1 for column in columns if column.name.lower() == "role"]
    heard = [row for row in body if not any(_cell(row, n).lower() in SILENT_ROLES for n in roles)]
    texts = [text for row in heard if (text := _text(row, chosen.number - 1, width, delimiter))]
    doubts = []
    if count := sum("\n" in text for text in texts):  # Two stray quotes can join rows so.
        doubts.append(f"Texts of several lines between quotes are each read as one ({count:,}).")
    if not header and share(is_sentence, texts[1:]) > 0.7 and not is_sentence(texts[0]):
        doubts.append("The first row is read as text. If it is a header, call that column `text`.")
    kind = f"{_NAMES[delimiter]} {'with' if header else 'without'} a header, column {chosen.title}"
    passed = {"title row": start - bool(header), SILENT: len(body) - len(heard)}
    passed["row without text"] = len(rows) - start - len(texts) - passed[SILENT]
    return Reading(kind, texts, passed, doubts, chosen.override)


def _find_delimiter(source: Source) -> str | None:
    """Return what separates columns, or None if these are sentences with their own commas."""
    if not source.layout and share(_PAIR.fullmatch, source.filled) > 0.7:
        return "~"
    lines, ranks = [TEMPLATE_TAG.sub("x", line) for line in source.lines[:_LINES_TO_JUDGE]], {}
    for mark in _DELIMITERS[source.layout]:
        dialect = find_dialect(lines, mark)
        rows = list(split_rows(lines, dialect)) if any(mark in line for line in lines) else []
        if rows and _separates(dialect, lines, rows):
            # Where several could, a header decides, then ids, then how many rows are split.
            rows = [rejoined(row, dialect) for row in rows]
            ids = statistics.median_low(sum(_ids(row)) for row in rows)
            ranks[mark] = bool(_find_start(rows, dialect)[1]), ids, sum(len(r) > 1 for r in rows)
    return max(ranks, key=ranks.__getitem__, default=None)


def _separates(dialect: Dialect, lines: Sequence[str], rows: list[list[str]]) -> bool:
    start, header = _find_start(rows, dialect)
    mark, body = dialect.delimiter, rows[start:]
    if share(lambda row: len(row) > 1, body) < 0.6 or start > len(body) + 3:
        return bool(header) and not body
    if header or sum(is_sentence(_cell(row, 0)) for row in rows[:start]) >= len(body):
        return bool(header)  # Without one, the supposed titles are the other lines of a list.
    if mark in "\t|":  # Unless tabs only indent or trail, nobody writes these in sentences.
        return share(lambda row: _filled(row) > 1, body) > 0.5
    # A sentence follows its own commas with a space, other than in numbers such as 1,000.
    marked, tight = [line for line in lines if mark in line], rf'{mark}(?![ "”’]|$)|{mark}"\w'
    if share(lambda line: re.search(tight, _THOUSANDS.sub("0", line)), marked) > 0.8:
        return True
    ends = [[row[end].strip() for row in body if len(row) > 1] for end in (0, -1)]
    is_numbered = any(share(lambda c: is_id(c) and not c.endswith("."), e) > 0.9 for e in ends)
    return len(ends[0]) > 1 and is_numbered and not all(map(_THOUSANDS.search, marked))


def _find_start(rows: Sequence[list[str]], dialect: Dialect) -> tuple[int, list[str]]:
    """Return the index of the first row of data, and the header above it, if there is one."""
    filled = Counter(_filled(rejoined(row, dialect)) for row in sample(rows))
    least = min(2, max(filled, key=lambda count: (filled[count], count), default=0))
    first = enumerate(rows[:_MOST_TITLE_ROWS])
    top = {n: row for n, row in first if _filled(row) >= least and not _is_remark(row)}
    for number, row in top.items():
        below = [other for other in rows[number + 1 : number + _LINES_TO_JUDGE] if other != row]
        if len(row) > 1 and _is_header(_columns(row, below, len(row)), dialect):
            return number + 1, [cell.strip().strip('"').lstrip("# ") for cell in row]
        if any(is_sentence(cell.strip()) for cell in row):
            for above, other in top.items():  # Rows of the same build are data with shorter text.
                if _ids(other)[:2] == _ids(row)[:2] or _is_data(_columns(other, below, len(other))):
                    return above, []
    return min(top, default=0), []


def _is_header(columns: list[Column], dialect: Dialect) -> bool:
    """Whether the row that gave these columns their names is a header."""
    names = [column.name for column in columns if column.name]
    numbers = [name for name in names if name[0].isdigit() and is_id(name)]
    if any(map(_NO_NAME.search, names)) or not all(map(is_column_name, numbers)):
        return False
    fresh = [column for column in columns if column.name and column.name not in column.cells]
    if sum(is_column_name(column.name) for column in fresh) >= min(2, len(names)):
        return True
    # Unknown names show themselves as words above numbers, or as labels above sentences.
    heads_ids = any(not is_id(c.name) and share(is_id, c.cells) > 0.9 for c in fresh)
    labels = [c for c in fresh if is_wording(c.name) and not is_sentence(c.name)]
    heads_text = any(share(is_sentence, column.cells) > 0.7 for column in labels)
    is_known = any(map(is_column_name, names))
    if heads_text and not is_known and _is_data(columns):
        return False
    is_loose = dialect.delimiter in ",;" and not dialect.is_tight  # "Hello, world" is no header.
    is_all_names = len(fresh) == len(names) and not any(map(is_id, names))
    return heads_ids or (not is_loose and is_all_names and (heads_text or is_known))


def _is_data(columns: list[Column]) -> bool:
    """Whether the names are rather a row like those below, as `greeting,Welcome back` is."""
    texts = [column.name for column in columns if share(is_sentence, column.cells) > 0.7]
    others = [column for column in columns if column.name and column.name not in texts]
    if not others or not texts or not all(text[:1].isupper() for text in texts):
        return False
    if all(c.name[0].islower() and not any(map(str.isdigit, c.cells)) for c in others):
        return True  # The names in a header would all have the same case.
    shapes = [[(t[:1].isupper(), " " in t, is_id(t)) for t in (c.name, *c.cells)] for c in others]
    is_alike = all(cells.count(name) > 0.7 * len(cells) for name, *cells in shapes)
    return is_alike and all(" " in text for text in texts)


def _is_remark(row: list[str]) -> bool:
    """A comment, or a line such as `Exported:,today`."""
    first = row[0].strip()
    is_comment = first.startswith("#") and not all(is_column_name(c.lstrip("# ") or c) for c in row)
    return is_comment or first.endswith(":") or first == "sep="


def _width(rows: Sequence[list[str]], header: list[str], dialect: Dialect) -> int:
    counts = Counter(len(rejoined(row, dialect)) for row in rows)
    usual = counts.most_common(1)[0][0]
    if dialect.delimiter in "\t|~":  # Rows may leave off their last columns.
        return max(len(header), usual, *(n for n, count in counts.items() if count * 3 > len(rows)))
    if dialect.is_tight:
        return max(len(header), usual)
    return len(header) or min((width for width in counts if width > 1), default=1)


def _text(row: list[str], index: int, width: int, delimiter: str) -> str:
    """Cells beyond the table's width come from unquoted delimiters, or from an optional column."""
    cells = row[index : len(row) - (width - 1 - index)]
    if len(row) <= width or (delimiter in "\t|~" and (index < width - 1 or any(_ids(cells[1:])))):
        return _cell(row, index)
    return delimiter.join(cells).rstrip(delimiter + " ").strip()


def _unframed(lines: Sequence[str]) -> list[str]:
    """Take the outer bars and the rule off a Markdown table."""
    unruled = [line for line in lines if not re.fullmatch(r"[\s|:+=-]+", line)]
    barred = [line.lstrip() for line in sample(lines) if "|" in line]
    if share(lambda line: line.startswith("|"), barred) <= 0.9:
        return unruled
    return [line.strip().removeprefix("|").removesuffix("|") for line in unruled]


def _columns(names: list[str], rows: Sequence[list[str]], width: int) -> list[Column]:
    indices = range(min(width, _MOST_COLUMNS))
    return [Column(n + 1, _cell(names, n), [_cell(row, n) for row in rows]) for n in indices]


def _ids(row: list[str]) -> list[bool]:
    return [is_id(cell.strip()) for cell in row]


def _cell(row: list[str], index: int) -> str:
    return row[index].strip() if index < len(row) else ""


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)
