"""Chooses the reader for a file's text, by its content or by the layout that the user named."""

import re
from collections.abc import Callable
from typing import NamedTuple

from bench._corpus.readers import labelled, lines, logs, markdown, not_speech, table
from bench._corpus.readers.json_entries import read_json
from bench._corpus.readers.json_values import is_json
from bench._corpus.readers.prose import is_prose, read_prose
from bench._corpus.readers.reading import Reading, Source, Unreadable


class Reader(NamedTuple):
    names: tuple[str, ...]
    """The values of `--corpus-format` that choose it. Without any, it can only be detected."""
    detects: Callable[[Source], object]
    read: Callable[[Source], Reading]


# The first that detects its layout reads the file, so the most distinctive come first.
READERS = (
    Reader(("json", "jsonl"), is_json, read_json),
    Reader((), logs.is_text_log, logs.read_log),
    Reader((), labelled.is_subtitles, labelled.read_subtitles),
    Reader(("csv", "tsv", "pipe"), table.is_table, table.read_table),
    Reader(("brackets",), labelled.id_pattern, labelled.read_labelled),
    Reader(("markdown",), markdown.is_markdown, markdown.read_markdown),
    Reader((), lambda s: lines.list_marker(s.filled) or lines.is_script(s), lines.read_lines),
    Reader(("prose",), is_prose, read_prose),
    Reader(("lines",), lambda source: True, lines.read_lines),
    Reader(("whole",), lambda source: False, lambda source: Reading("one text", [source.text])),
)


def read_layout(text: str, layout: str | None, column: str | None) -> Reading:
    """`layout` and `column` are what the user asked for, if anything, and are not doubted."""
    if fenced := re.fullmatch(r"```\w*\n([^`]*)```", text.strip()):  # As pasted from a chat.
        text = fenced[1]
    source = Source(text, layout, column)
    if not layout:
        not_speech.check_format(text)
    fitting = (r for r in READERS if (layout in r.names if layout else r.detects(source)))
    if (reader := next(fitting, None)) is None:
        raise Unreadable(f"cannot be read as `{layout}`.", "Choose another --corpus-format.")
    if column is not None and not {"json", "csv"}.intersection(reader.names):
        raise Unreadable("is not read as columns.", "Leave out --text-column.")
    reading = reader.read(source)
    is_doubted = reading.override and not layout and not column
    return not_speech.checked(reading, source) if is_doubted else reading
