"""Finds out from a file's content how its sentences are laid out, and reads them."""

import re
from dataclasses import replace

from bench._corpus import labelled, logs, markdown, prose, records, table
from bench._corpus.lines import is_list, read_lines
from bench._corpus.reading import Reading, Unreadable

_DELIMITERS = {"csv": ",;", "tsv": "\t", "pipe": "|"}
_ONE_FENCE = re.compile(r"```\w*\n([^`]*)```")


def read_layout(text: str, layout: str | None, column: str | None) -> Reading:
    """`layout` and `column` are what the user asked for, if anything."""
    if fenced := _ONE_FENCE.fullmatch(text.strip()):  # As pasted from a chat or a web page.
        text = fenced[1]
    lines = text.split("\n")
    if layout in ("json", "jsonl") or (layout is None and records.is_json(text, lines)):
        return records.read_json(text, lines, column)
    if layout is None and column is None and (log := logs.read_log(lines)):
        return log
    if delimiter := _delimiter(lines, layout, column):
        return table.read_table(lines, delimiter, column)
    if column is not None:
        raise Unreadable("is not read as columns.", "Leave out --text-column.")
    match layout:
        case "markdown":
            return markdown.read_markdown(text)
        case "prose":
            return prose.read_prose(lines)
        case "lines":
            return read_lines(lines)
    found = labelled.read_subtitles(lines) if layout is None else None
    return (
        found
        or labelled.read_labelled(lines, is_asked_for=layout == "brackets")
        or _read_writing(text, lines)
    )


def _delimiter(lines: list[str], layout: str | None, column: str | None) -> str | None:
    if layout is not None:
        candidates = _DELIMITERS.get(layout, "")
        return table.find_delimiter(lines, candidates) or candidates[:1]
    if labelled.read_subtitles(lines[:20]):
        return None
    found = table.find_delimiter(lines)
    if found == "|" and column is None and markdown.has_table_among_prose(lines):
        return None
    return found or ("," if column else None)


def _read_writing(text: str, lines: list[str]) -> Reading:
    if markdown.is_markdown(lines):
        return markdown.read_markdown(text)
    if not is_list(lines) and prose.is_prose(lines):
        advice = "`--corpus-format lines` would keep each line whole."
        return replace(prose.read_prose(lines), advice=advice)
    found = read_lines(lines)
    if prose.several_sentences_a_line(found.texts):
        return replace(found, advice="`--corpus-format prose` would split them into sentences.")
    return found
