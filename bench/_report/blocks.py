"""What a report says, apart from how it looks. Its text is plain and unescaped."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass

from bench._report.text import MISSING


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
    figures: Container[int] = ()
    """The columns that hold numbers."""

    def trimmed(self) -> "Table":
        """Return it without the columns that are empty in every row."""
        kept = [
            index
            for index in range(len(self.columns))
            if any(row[index] not in ("", MISSING) for row in self.rows)
        ]
        return Table(
            self.caption,
            [self.columns[index] for index in kept],
            [[row[index] for index in kept] for row in self.rows],
            {place for place, index in enumerate(kept) if index in self.figures},
        )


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
