"""What a report says, apart from how it looks. Its text is plain and unescaped."""

import re
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Banner:
    """A warning that comes before any figure."""

    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    is_lead: bool = False


@dataclass(frozen=True)
class Table:
    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    figures: range = range(0)
    """The columns that hold numbers."""


@dataclass(frozen=True)
class Notes:
    items: Sequence[str]


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Folded:
    title: str
    blocks: Sequence["Block"]


Block = Banner | Paragraph | Table | Notes | Code | Folded


def code_spans(text: str) -> list[tuple[str, bool]]:
    """Split prose at its `code spans`. Each piece comes with whether it is one."""
    pieces = re.split(r"(?<!`)`([^`]+)`(?!`)", text)
    return [(piece, index % 2 == 1) for index, piece in enumerate(pieces)]
