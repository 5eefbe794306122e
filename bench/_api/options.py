"""Options that a model or a backend declares."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

OptionValue = bool | int | float | str | None
Options = Mapping[str, Any]
"""Every declared option by name, parsed, with defaults filled in."""

_BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "0"), False
)


@dataclass(frozen=True)
class Option:
    """One setting. `type` is bool, int, float, str or Path.

    A Path option arrives as a string: absolute if it names something on disk, else as typed, so
    that one option can take a name or a file. A name such as `header.*` declares a whole family.
    """

    name: str
    type: type
    default: OptionValue
    help: str
    choices: tuple[str, ...] = ()
    minimum: float | None = None
    executes: bool | None = None
    """Whether its value can choose what runs or is contacted, as a program or an address does.
    If so it is never taken from a record. Unless this is False, any free text is assumed to."""
    private: bool = False
    """Whether its value may hold a secret. Records and reports then show only a hash of it."""

    @property
    def may_execute(self) -> bool:
        is_free_text = self.type in (str, Path) and not self.choices
        return is_free_text if self.executes is None else self.executes

    @property
    def may_be_path(self) -> bool:
        return self.type is Path or bool(self.executes)

    def parse(self, text: str) -> OptionValue:
        """Convert what the user typed. A ValueError completes the sentence "It takes ..."."""
        if self.choices and text not in self.choices:
            raise ValueError("one of " + ", ".join(self.choices))
        if self.type is bool:
            if text.lower() not in _BOOLEANS:
                raise ValueError("true or false")
            return _BOOLEANS[text.lower()]
        if self.type in (int, float):
            return self._parse_number(text)
        if not text:
            raise ValueError("a value")
        return _absolute_if_present(text) if self.type is Path else text

    def _parse_number(self, text: str) -> float:
        wanted = "a whole number" if self.type is int else "a number"
        if self.minimum is not None:
            wanted += f" of at least {self.minimum:g}"
        try:
            number: float = self.type(text)
            finite = math.isfinite(number)
        except (ValueError, OverflowError):
            raise ValueError(wanted) from None
        if not finite or (self.minimum is not None and number < self.minimum):
            raise ValueError(wanted)
        return number


def _absolute_if_present(text: str) -> str:
    # Workers run in a folder of their own, where a relative path would mean something else.
    try:
        path = Path(text).expanduser()
        return str(path.absolute()) if path.exists() else text
    except (OSError, RuntimeError, ValueError):
        return text
