"""Chooses the column, or the JSON key, that holds the text."""

import difflib
import re
import statistics
from collections.abc import Callable, Sequence
from typing import NamedTuple

from bench._corpus.readers import cells
from bench._corpus.readers.reading import Unreadable, excerpt, share

_MOST_LISTED = 12


class Column(NamedTuple):
    number: int  # From 1, as the user counts.
    name: str
    cells: Sequence[str]  # A sample, from the same rows in every column.

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def title(self) -> str:
        return f"`{self.name}`" if self.name else str(self.number)

    @property
    def override(self) -> str | None:
        return None if cells.is_text_name(self.name) else f"`--text-column {self.number}`"

    def mostly(self, test: Callable[[str], bool], least: float = 0.5) -> bool:
        return share(test, self.filled) >= least


def choose_column(columns: Sequence[Column], wanted: str | None) -> Column:
    if wanted is not None:
        return _find(columns, wanted)
    possible = [c for c in columns if cells.plain_name(c.name) not in cells.NEVER_TEXT_NAMES]
    named = [column for column in possible if cells.is_text_name(column.name)]
    if named and not any(column.filled for column in named):
        return named[0]  # An empty `text` column is reported, and not replaced by another.
    worded = [column for column in possible if column.mostly(cells.is_wording)]
    candidates = [column for column in named if column in worded] or _unnamed(worded, columns)
    if not candidates:
        cause = f"has no column that looks like text: {_listing(columns)}."
        raise Unreadable(cause, "Choose one with --text-column, or another --corpus-format.")
    # Columns that few rows fill hold remarks or error messages.
    fullest = max(share(bool, column.cells) for column in candidates)
    *others, last = candidates = [c for c in candidates if share(bool, c.cells) * 4 > fullest]
    # Single words after the audio may be targets, or speakers, so they are asked about.
    is_clear = last.mostly(cells.is_sentence) or not candidates[0].mostly(cells.is_sentence)
    if len(others) == 1 and _is_target(last, others[0], columns) and is_clear:
        return last
    # Data sets keep the raw text beside its normalised form, which is what was spoken.
    if all(_says_the_same(column, last) for column in others):
        return min(reversed(candidates), key=lambda c: sum(map(str.isdigit, "".join(c.cells))))
    raise ambiguity(candidates)


def ambiguity(columns: Sequence[Column]) -> Unreadable:
    cause = f"has several columns that could be the text: {_listing(columns)}."
    return Unreadable(cause, "Choose one with --text-column, by its name or number.")


def _unnamed(worded: list[Column], columns: Sequence[Column]) -> list[Column]:
    """Return the columns most like sentences, and any whose texts may only be shorter."""
    best = (
        [column for column in worded if column.mostly(cells.is_sentence)]
        or [column for column in worded if column.mostly(lambda cell: " " in cell)]
        or [column for column in worded if len(set(column.filled)) * 2 > len(column.filled)]
    )

    def is_rival(column: Column) -> bool:
        is_fourth = column.number == 4 and len(set(column.filled)) == len(column.filled)
        return (
            column.mostly(cells.ends_a_sentence, 0.2)
            or re.search(r"(?<!con)text|target", column.name.lower()) is not None
            or (is_fourth and not column.name and _is_target(column, best[0], columns))
        )

    return [column for column in worded if best and (column in best or is_rival(column))]


def _is_target(column: Column, prompt: Column, columns: Sequence[Column]) -> bool:
    """Lists for voice cloning have `prompt text|prompt audio|target text`."""
    return column.number == prompt.number + 2 and columns[prompt.number].mostly(cells.is_path)


def _find(columns: Sequence[Column], wanted: str) -> Column:
    asked = wanted.strip().lower()
    for matching in (
        [c for c in columns if c.name.lower() == asked],
        [c for c in columns if c.name.lower().endswith(f".{asked}")],
        [c for c in columns if asked in (str(c.number), f"{c.name.lower()}.text")],
    ):
        if len(matching) == 1:
            return matching[0]
    cause = f"has no single column `{wanted}`. It has {_listing(columns)}."
    raise Unreadable(cause, "Give --text-column one name, or a number from 1.")


def _says_the_same(one: Column, other: Column) -> bool:
    pairs = [pair for pair in zip(one.cells, other.cells, strict=False) if all(pair)][:50]
    words = [[cell.lower().split()[:50] for cell in pair] for pair in pairs]
    likeness = [difflib.SequenceMatcher(None, a, b).ratio() for a, b in words]
    return bool(likeness) and statistics.fmean(likeness) >= 0.6


def _listing(columns: Sequence[Column]) -> str:
    shown = [f"{c.title} ({excerpt(c.filled[0]) if c.filled else 'empty'})" for c in columns]
    return ", ".join([*shown[:_MOST_LISTED], "…"] if len(shown) > _MOST_LISTED else shown)
