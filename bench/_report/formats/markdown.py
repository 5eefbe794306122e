"""Writes a document as GitHub's Markdown, in which any text stays text."""

import re
from collections.abc import Iterable, Iterator

from bench._report.blocks import Banner, Block, Code, Folded, Notes, Paragraph, Table, code_spans
from bench._report.escaping import printable, printable_lines

_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
# GitHub links mentions, issue numbers, emoji and addresses after it has undone escapes, so only
# an invisible word joiner stops it.
_LINKED = re.compile(
    r"@(?=\w)|#(?=\d)|:(?=//|(?!\d\d:)[\w+-]+:)|\bwww(?=\.)|\bGH(?=-\d)", re.IGNORECASE
)
_BLOCK_START = re.compile(r"^(\d*)([-+#=]|(?<=\d)[.)](?= ))")


def render(blocks: Iterable[Block]) -> str:
    return "\n\n".join(_parts(blocks)) + "\n"


def escape(text: str) -> str:
    text = _MARKUP.sub(r"\\\g<0>", printable(text))
    text = re.sub("[&<>]", lambda match: _ENTITIES[match[0]], text)
    return _LINKED.sub(r"\g<0>&#8288;", text)


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{printable_lines(text)}\n{fence}"


def _parts(blocks: Iterable[Block]) -> Iterator[str]:
    for block in blocks:
        match block:
            case Banner():
                yield f"> **{escape(block.text)}**"
            case Paragraph():
                yield f"**{_prose(block.text)}**" if block.is_lead else _line(block.text)
            case Table() if block.rows:
                yield _line(block.caption)
                yield _table(block.trimmed())
            case Notes() if block.items:
                yield "\n".join(f"- {_line(item)}" for item in block.items)
            case Code():
                yield _fenced(block.text)
            case Folded() if inner := list(_parts(block.blocks)):
                yield f"<details><summary>{escape(block.title)}</summary>"
                yield from inner
                yield "</details>"


def _line(text: str) -> str:
    return _BLOCK_START.sub(r"\1\\\2", _prose(text))


def _prose(text: str) -> str:
    """Escape all but code spans, in which nothing is markup anyway."""
    pieces = code_spans(text.strip())
    return "".join(f"`{printable(p)}`" if is_code else escape(p) for p, is_code in pieces)


def _table(table: Table) -> str:
    rule = ["--:" if index in table.figures else "---" for index in range(len(table.columns))]
    rows = [map(escape, table.columns), rule, *(map(escape, row) for row in table.rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
