"""Chooses the column, or the JSON key, that holds the text."""

import difflib
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bench._corpus.readers.cells import (
    NEVER_TEXT_NAMES,
    TEXT_NAMES,
    is_path,
    is_sentence,
    is_wording,
    plain_name,
)
from bench._corpus.readers.reading import Unreadable, excerpt, share

_MOST_LISTED = 12
_SAME_WORDS = 0.6
_ENOUGH = 50


@dataclass(frozen=True)
class Column:
    number: int
    """From 1, as the user counts."""
    name: str
    cells: Sequence[str]
    """A sample, with the same rows in every column."""

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def title(self) -> str:
        return f"`{self.name}`" if self.name else str(self.number)

    def mostly(self, test: Callable[[str], bool]) -> bool:
        return share([test(cell) for cell in self.filled]) >= 0.5


def choose_column(columns: Sequence[Column], wanted: str | None) -> Column:
    if wanted is not None:
        return _find(columns, wanted)
    possible = [column for column in columns if plain_name(column.name) not in NEVER_TEXT_NAMES]
    named = [column for column in possible if plain_name(column.name) in TEXT_NAMES]
    if named and not any(column.filled for column in named):
        return named[0]  # Better no sentences than those of some other column.
    worded = [column for column in possible if column.mostly(is_wording)]
    candidates = (
        [column for column in named if column.mostly(is_wording)]
        or [column for column in worded if column.mostly(is_sentence)]
        or [column for column in worded if column.mostly(lambda cell: " " in cell)]
        or [column for column in worded if len(set(column.filled)) * 2 > len(column.filled)]
    )
    if not candidates:
        raise Unreadable(
            f"has no column that looks like text: {_listing(columns)}.",
            "Choose one with --text-column, or another layout with --corpus-format.",
        )
    candidates = _without_prompt(_without_rarities(candidates), columns)
    # Data sets keep the raw text beside its normalised form, which is what was spoken.
    if all(_says_the_same(column, candidates[-1]) for column in candidates[:-1]):
        return min(reversed(candidates), key=lambda c: sum(map(str.isdigit, "".join(c.cells))))
    raise Unreadable(
        f"has several columns that could be the text: {_listing(candidates)}.",
        "Choose one with --text-column.",
    )


def _find(columns: Sequence[Column], wanted: str) -> Column:
    asked = wanted.strip().lower()
    for matching in (
        [column for column in columns if column.name.lower() == asked],
        [column for column in columns if column.name.lower().endswith(f".{asked}")],
        [column for column in columns if str(column.number) == asked],
    ):
        if len(matching) == 1:
            return matching[0]
    raise Unreadable(
        f"has no single column `{wanted}`. It has {_listing(columns)}.",
        "Give --text-column one name, or a number from 1.",
    )


def _without_rarities(candidates: list[Column]) -> list[Column]:
    """Pass over remarks and error messages, which few rows have."""
    fullest = max(len(column.filled) for column in candidates)
    return [column for column in candidates if len(column.filled) * 4 > fullest]


def _without_prompt(candidates: list[Column], columns: Sequence[Column]) -> list[Column]:
    """In `prompt text, prompt audio, text` the first is only the transcript of a recording."""
    if len(candidates) != 2 or candidates[1].number != candidates[0].number + 2:
        return candidates
    return candidates[1:] if columns[candidates[0].number].mostly(is_path) else candidates


def _says_the_same(one: Column, other: Column) -> bool:
    def words(cell: str) -> list[str]:
        return cell.lower().split()[:_ENOUGH]

    pairs = [pair for pair in zip(one.cells, other.cells, strict=True) if all(pair)][:_ENOUGH]
    likeness = [difflib.SequenceMatcher(None, words(a), words(b)).ratio() for a, b in pairs]
    return bool(likeness) and statistics.fmean(likeness) >= _SAME_WORDS


def _listing(columns: Sequence[Column]) -> str:
    shown = [
        f"{column.title} ({excerpt(column.filled[0]) if column.filled else 'empty'})"
        for column in columns[:_MOST_LISTED]
    ]
    return ", ".join([*shown, "…"] if len(columns) > _MOST_LISTED else shown)
