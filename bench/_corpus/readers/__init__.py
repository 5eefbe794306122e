"""Chooses the reader for a file's text, by its content or by the layout that the user named."""

import re
from collections.abc import Callable
from typing import NamedTuple

from bench._corpus.readers import json_values, labelled, lines, logs, markdown, prose, table
from bench._corpus.readers.reading import Reading, Source, Unreadable

_ONE_FENCE = re.compile(r"```\w*\n([^`]*)```")


class Reader(NamedTuple):
    names: tuple[str, ...]
    """The values of `--corpus-format` that choose it. Without any, it can only be detected."""
    detects: Callable[[Source], bool]
    read: Callable[[Source], Reading]


# The first that detects its layout reads the file, so the most distinctive come first.
READERS = (
    Reader(("json", "jsonl"), json_values.is_json, json_values.read_json),
    Reader((), logs.is_text_log, logs.read_log),
    Reader((), labelled.is_subtitles, labelled.read_subtitles),
    Reader(("csv", "tsv", "pipe"), table.is_table, table.read_table),
    Reader(("brackets",), labelled.is_labelled, labelled.read_labelled),
    Reader(("markdown",), markdown.is_markdown, markdown.read_markdown),
    Reader(("prose",), lambda s: not lines.is_list(s) and prose.is_prose(s), prose.read_prose),
    Reader(("lines",), lambda source: True, lines.read_lines),
)


def read_layout(text: str, layout: str | None, column: str | None) -> Reading:
    """`layout` and `column` are what the user asked for, if anything."""
    if fenced := _ONE_FENCE.fullmatch(text.strip()):  # As pasted from a chat or a web page.
        text = fenced[1]
    source = Source(text, text.split("\n"), layout, column)
    reader = next(
        (r for r in READERS if (layout in r.names if layout else r.detects(source))), None
    )
    if reader is None:
        raise Unreadable(f"cannot be read as `{layout}`.", "Choose another --corpus-format.")
    if column is not None and not {"json", "csv"}.intersection(reader.names):
        raise Unreadable("is not read as columns.", "Leave out --text-column.")
    return reader.read(source)
