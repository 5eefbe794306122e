"""Rows and columns: CSV, TSV, and the pipe-separated lists of speech data sets."""

import re
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence

from bench._corpus.readers.cells import is_column_name, is_id, is_sentence, is_wording
from bench._corpus.readers.columns import Column, choose_column
from bench._corpus.readers.markdown import has_table_among_prose
from bench._corpus.readers.reading import Reading, Source, Unreadable, sample, share
from bench._corpus.readers.table_rows import Dialect, rejoined, split_rows

_NAMES = {"\t": "TSV", "|": "pipe-separated", ";": "semicolon-separated", ",": "CSV"}
_DELIMITERS = {None: "\t|;,", "csv": ",;", "tsv": "\t", "pipe": "|"}
_MOST_TITLE_ROWS = 12
_LINES_TO_JUDGE = 400
_MOST_COLUMNS = 1000
_RULE = re.compile(r"[\s|:+=-]+")
_NO_NAME = re.compile(r"""^(?!(?i:n[or]|num)\.$).*[.!?]["”]?$|[|\t]""")
_THOUSANDS = re.compile(r"\d,\d{3}\b")


def is_table(source: Source) -> bool:
    if source.column is not None:
        return True
    found = _find_delimiter(source)
    return found is not None and not (found == "|" and has_table_among_prose(source))


def _find_delimiter(source: Source) -> str | None:
    """Return what separates columns, or None if these are sentences with their own commas."""
    start = source.lines[:_LINES_TO_JUDGE]
    fitting = (mark for mark in _DELIMITERS[source.layout] if _separates(mark, start))
    return max(fitting, key=lambda delimiter: _rank(delimiter, start), default=None)


def read_table(source: Source) -> Reading:
    lines, wanted = source.lines, source.column
    delimiter = _find_delimiter(source) or _DELIMITERS[source.layout or "csv"][0]
    dialect = Dialect.of(lines, delimiter)
    rows = list(split_rows(_without_frame(lines) if delimiter == "|" else lines, dialect))
    start, header = _find_start(rows, dialect)
    body = [row for row in rows[start:] if not header or row != rows[start - 1]]
    if len(body) > 1 and _is_total(body[-1]):
        del body[-1]
    if not body:
        raise Unreadable("has no rows below its header.", "Add some sentences.")
    width = _width(sample(body), header, dialect)
    if width > _MOST_COLUMNS:
        raise Unreadable(f"has over {_MOST_COLUMNS:,} columns.", "Keep the one with the text.")
    body = [rejoined(row, dialect) if len(row) > width else row for row in body]
    some = [row for row in sample(body) if len(row) <= width] or sample(body)
    columns = [
        Column(n + 1, _cell(header, n), [_cell(row, n) for row in some]) for n in range(width)
    ]
    chosen = choose_column(columns, wanted)
    index = chosen.number - 1
    texts = [text for row in body if (text := _text(row, index, width, delimiter))]
    titles = start - bool(header)
    return Reading(
        f"{_NAMES[delimiter]} {'with' if header else 'without'} a header, column {chosen.title}",
        texts,
        {"title row": titles, "row without text": len(rows) - start - len(texts)},
        advice=" ".join(_doubts(texts, has_header=bool(header))),
    )


def _doubts(texts: Sequence[str], *, has_header: bool) -> Iterator[str]:
    # Two stray quotes can make valid CSV, in which rows have become one cell.
    if count := sum("\n" in text for text in texts):
        yield f"Texts that run over several lines between quotes are each read as one ({count:,})."
    is_odd = len(texts) > 1 and not has_header and not is_sentence(texts[0])
    if is_odd and share([is_sentence(text) for text in sample(texts[1:])]) > 0.7:
        yield "The first row is read as text. If it is a header, call that column `text`."


def _separates(delimiter: str, lines: Sequence[str]) -> bool:
    if not any(delimiter in line for line in lines):
        return False
    dialect = Dialect.of(lines, delimiter)
    rows = list(split_rows(lines, dialect))
    start, header = _find_start(rows, dialect)
    body = rows[start:]
    split = [row for row in body if len(row) > 1 and (delimiter != "\t" or row[0].strip())]
    if share([len(row) > 1 for row in body]) < 0.6 or start > len(body) + 3:
        return bool(header) and not body
    if header:
        return True
    if sum(is_sentence(row[0].strip()) for row in rows[:start]) >= len(body):
        return False  # Those are no titles, but the other lines of a list.
    if delimiter in "\t|":  # Unless tabs only indent or trail, nobody writes these in sentences.
        return share([_filled(row) > 1 for row in body]) > 0.5
    # A sentence follows its own commas with a space, other than in numbers such as 1,000.
    bare = (_THOUSANDS.sub("0", line) for line in lines if delimiter in line)
    if share([re.search(rf'{delimiter}(?![ "”’]|$)|{delimiter}"\w', line) for line in bare]) > 0.8:
        return True
    ends = ([row[0].strip() for row in split], [row[-1].strip() for row in split])
    is_numbered = any(share([is_id(c) and not c.endswith(".") for c in end]) > 0.9 for end in ends)
    has_thousands = all(_THOUSANDS.search(line) for line in lines if delimiter in line)
    return len(split) > 1 and is_numbered and not has_thousands


def _rank(delimiter: str, lines: Sequence[str]) -> tuple[bool, int, int]:
    """Where several could separate, a header decides, then ids, then how many rows it splits."""
    dialect = Dialect.of(lines, delimiter)
    rows = [rejoined(row, dialect) for row in split_rows(lines, dialect)]
    id_columns = statistics.median_low(sum(_ids(row)) for row in rows)
    return bool(_find_start(rows, dialect)[1]), id_columns, sum(len(row) > 1 for row in rows)


def _find_start(rows: Sequence[list[str]], dialect: Dialect) -> tuple[int, list[str]]:
    """Return the index of the first row of data, and the header above it, if there is one."""
    if not rows:
        return 0, []
    filled = Counter(_filled(rejoined(row, dialect)) for row in sample(rows))
    least = min(2, max(filled, key=lambda count: (filled[count], count)))
    top = [n for n, row in enumerate(rows[:_MOST_TITLE_ROWS]) if _filled(row) >= least]
    top = [number for number in top if not _is_remark(rows[number])]
    for number in top:
        below = [r for r in rows[number + 1 : number + 1 + _LINES_TO_JUDGE] if r != rows[number]]
        if _is_header(rows[number], below, dialect):
            return number + 1, [cell.strip().strip('"').lstrip("# ") for cell in rows[number]]
        if any(is_sentence(cell.strip()) for cell in rows[number]):
            # Rows above that are built like this one only have shorter text.
            ids = _ids(rows[number])[:2]
            alike = (n for n in top if _ids(rows[n])[:2] == ids or _is_short_data(rows[n], below))
            return next(alike), []
    return (top[0] if top else 0), []


def _is_header(row: list[str], below: Sequence[list[str]], dialect: Dialect) -> bool:
    names = [cell.strip() for cell in row]
    if len(row) < 2 or any(map(_NO_NAME.search, names)):
        return False
    if any(is_id(name) and not is_column_name(name) and name[0].isdigit() for name in names):
        return False
    columns = [[_cell(other, n) for other in below] for n in range(min(len(row), _MOST_COLUMNS))]
    fresh = [(n, cells) for n, cells in zip(names, columns, strict=False) if n and n not in cells]
    if sum(is_column_name(name) for name, _ in fresh) >= min(2, _filled(row)):
        return True
    # With names that are not known, it shows in words above numbers, or labels above sentences.
    heads_ids = any(not is_id(n) and share(list(map(is_id, cells))) > 0.9 for n, cells in fresh)
    heads_text = any(
        is_wording(name) and not is_sentence(name) and share(list(map(is_sentence, cells))) > 0.7
        for name, cells in fresh
    )
    if heads_text and not any(map(is_column_name, names)) and _is_short_data(row, below):
        return False
    is_all_names = len(fresh) == _filled(row) and not any(map(is_id, names))
    if dialect.delimiter in ",;" and not dialect.is_tight:  # "Hello, world" is no header.
        return heads_ids
    return heads_ids or (is_all_names and (heads_text or any(map(is_column_name, names))))


def _is_short_data(row: list[str], below: Sequence[list[str]]) -> bool:
    """Whether a row such as `greeting,Welcome back` is built like those below, only shorter."""
    texts, others = [], []
    for number, name in enumerate(cell.strip() for cell in row[:_MOST_COLUMNS]):
        cells = [_cell(other, number) for other in below]
        if share(list(map(is_sentence, cells))) > 0.7:
            texts.append(name)
        elif name:
            others.append((name, cells))
    if not others or not texts or not all(text[:1].isupper() for text in texts):
        return False
    is_numbered = any(cell.isdigit() for _, cells in others for cell in cells)
    if not is_numbered and all(name[0].islower() for name, _ in others):
        return True  # A header's names share their case.
    is_alike = all(
        share([_build(c) == _build(name) for c in cells]) > 0.7 for name, cells in others
    )
    return is_alike and all(" " in text for text in texts)


def _build(cell: str) -> tuple[bool, bool, bool]:
    return cell[:1].isupper(), " " in cell, is_id(cell)


def _is_remark(row: list[str]) -> bool:
    """A comment, or a line such as `Exported:,today`."""
    first = row[0].strip()
    is_comment = first.startswith("#") and not all(is_column_name(c.lstrip("# ") or c) for c in row)
    return is_comment or first.endswith(":") or first == "sep="


def _is_total(row: list[str]) -> bool:
    is_named = row[0].strip(" :").lower() in ("total", "sum", "count")
    return is_named and not any(is_wording(cell.strip()) for cell in row[1:])


def _width(rows: Sequence[list[str]], header: list[str], dialect: Dialect) -> int:
    counts = Counter(len(rejoined(row, dialect)) for row in rows)
    usual = counts.most_common(1)[0][0]
    if dialect.delimiter in "\t|":  # Rows may leave off their last columns.
        return max(len(header), usual, *(n for n, count in counts.items() if count * 3 > len(rows)))
    if dialect.is_tight:
        return max(len(header), usual)
    return len(header) or min((width for width in counts if width > 1), default=1)


def _text(row: list[str], index: int, width: int, delimiter: str) -> str:
    """Cells beyond the table's width come from delimiters in the text that nobody quoted."""
    if len(row) <= width:
        return _cell(row, index)
    cells = row[index : len(row) - (width - 1 - index)]
    if delimiter in "\t|" and (index < width - 1 or any(_ids(cells[1:]))):
        return _cell(row, index)  # Or, in these, from an optional column.
    return delimiter.join(cells).rstrip(delimiter + " ").strip()


def _without_frame(lines: Sequence[str]) -> Sequence[str]:
    """Take the outer bars and the rule off a Markdown table."""
    barred = [line.lstrip().startswith("|") for line in sample(lines) if "|" in line]
    is_framed = share(barred) > 0.9
    unruled = (line for line in lines if not _RULE.fullmatch(line))
    return [
        line.strip().removeprefix("|").removesuffix("|") if is_framed else line for line in unruled
    ]


def _ids(row: list[str]) -> list[bool]:
    return [is_id(cell.strip()) for cell in row]


def _cell(row: list[str], index: int) -> str:
    return row[index].strip() if index < len(row) else ""


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)
