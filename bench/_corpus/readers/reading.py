"""What every reader is given and returns, and how readers sample a large file."""

import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from bench._api.errors import InputError

_T = TypeVar("_T")
_SAMPLE_SIZE = 1000
TEMPLATE_TAG = re.compile(r"\{\{[^{}]*\}\}|\{%[^%]*%\}|<%[^%]*%>|\$\{\w[^{}]*\}")


@dataclass(frozen=True)
class Source:
    text: str
    layout: str | None = None  # The user's --corpus-format.
    column: str | None = None  # The user's --text-column.

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def filled(self) -> list[str]:
        """The lines that are not blank, stripped."""
        return [stripped for line in self.lines if (stripped := line.strip())]


@dataclass(frozen=True)
class Reading:
    layout: str
    """What was found, in words, such as "CSV with a header, column `text`"."""
    texts: Sequence[str]
    passed_over: dict[str, int] = field(default_factory=dict)
    """How many lines were not read, by what they were, such as "title or heading"."""
    doubts: Sequence[str] = ()
    override: str | None = "`--corpus-format lines`"
    """The option that has these texts spoken undoubted. None if the file calls them its texts."""
    frozen: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The entries of a frozen corpus, by their text."""


class Unreadable(InputError):
    """The cause completes a sentence that begins with the file's name."""


def sample(items: Sequence[_T]) -> Sequence[_T]:
    """Return a few items from all over, so that a large file is judged as quickly as a small."""
    if len(items) <= _SAMPLE_SIZE:
        return items
    # At random, since every nth line could be a blank one.
    return [items[n] for n in sorted(random.Random(0).sample(range(len(items)), _SAMPLE_SIZE))]


def share(test: Callable[[_T], object], items: Sequence[_T]) -> float:
    """Return the fraction of a sample of the items that passes the test."""
    return sum(bool(test(item)) for item in sample(items)) / len(sample(items)) if items else 0.0


def excerpt(text: str, length: int = 40) -> str:
    return f"“{text if len(text) <= length else text[: length - 1] + '…'}”"
