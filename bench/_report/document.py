"""What a report says, apart from how it looks. All text in it is plain and unescaped."""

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
    language: str = ""


@dataclass(frozen=True)
class Folded:
    title: str
    blocks: Sequence["Block"]


Block = Banner | Paragraph | Table | Notes | Code | Folded
