"""What a flag is, and the parsers of its values. Their ValueError says what was wanted."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from bench._record.settings import FlatSettings

_NUMBER = r"(\d{1,15}(?:\.\d*)?|\.\d+)"


@dataclass(frozen=True)
class Flag:
    name: str
    metavar: str | None
    """None makes it a switch, unless it has choices."""
    help: str
    parse: Callable[[str], Any] = str
    sets: str = ""
    """The setting's key, if that is not named after the flag."""
    choices: tuple[str, ...] = ()
    default: str | None = None
    """As it would be typed, where it is not the field's."""
    bare: str | None = None
    """What the flag means with no value, if it may have none."""
    repeats: bool = False
    is_fixed: bool = False
    """Whether a resumed run refuses another value."""
    is_path: bool = False
    """Whether it may name a file, which is also looked for beside a bench.toml that gives it."""
    goes_with: str = ""
    """A bench.toml's value for it is dropped when the command line changes this other flag."""
    spell: Callable[[Any], str] = str
    """The inverse of `parse`."""
    is_printed: bool = True
    """Whether it belongs in the command that plans the run again."""

    @property
    def keyword(self) -> str:
        return self.name.replace("-", "_")

    @property
    def field(self) -> str:
        return self.sets or self.keyword

    @property
    def usual(self) -> Any:
        return getattr(FlatSettings(), self.field, None)

    @property
    def is_switch(self) -> bool:
        return not (self.metavar or self.choices)

    def words(self, value: Any) -> list[str]:
        if self.is_switch:
            return [f"--{self.name}" if value else f"--no-{self.name}"]
        return self.words_for(map(self.spell, value if self.repeats else [value]))

    def words_for(self, texts: Iterable[str]) -> list[str]:
        flag = f"--{self.name}"  # A value that begins with a dash must not read as a flag.
        return [w for t in texts for w in ([f"{flag}={t}"] if t.startswith("-") else [flag, t])]


def duration(name: str, metavar: str, help: str, **more: Any) -> Flag:
    return Flag(name, metavar, help, seconds, spell="{:.10g}".format, **more)


def percentage(name: str, help: str, **more: Any) -> Flag:
    return Flag(name, "PERCENT", help, percent, spell=lambda share: f"{share * 100:g}", **more)


def names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(","))


def count(text: str) -> int:
    if not re.fullmatch(r"\d{1,12}", text) or not int(text):
        raise ValueError(f"`{text}` is not a whole number above zero")
    return int(text)


def integer(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise ValueError(f"`{text}` is not a whole number") from None


def seconds(text: str) -> float:
    units = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}
    return _quantity(text, units, "a time such as 90, 5m or 1h", least=1e-3)


def milliseconds(text: str) -> float:
    return _quantity(text, {"": 1, "ms": 1, "s": 1000}, "a time such as 500, 500ms or 2s", least=0)


def rate(text: str) -> float:
    return _quantity(text, {"": 1}, "a number of requests a second, such as 0.5", least=1e-3)


def byte_size(text: str) -> int:
    """A bare number is mebibytes."""
    units = {"": 1 << 20, "b": 1}
    for power, letter in enumerate("kmgt", 1):
        units |= dict.fromkeys((letter, f"{letter}b", f"{letter}ib"), 1024**power)
    return int(_quantity(text, units, "a size such as 800M or 4G", least=1, most=2**53))


def percent(text: str) -> float:
    """Return the share: 0.03 for "3" or "3%"."""
    return _quantity(text, {"": 1, "%": 1}, "a percentage such as 3", least=0) / 100


def share(text: str) -> float:
    """Read "0.3" or "30%"."""
    wanted = "a share such as 0.3 or 30%"
    return _quantity(text, {"": 100, "%": 1}, wanted, least=0, most=100) / 100


def _quantity(
    text: str, units: dict[str, int], wanted: str, *, least: float, most: float = 1e9
) -> float:
    match = re.fullmatch(rf"{_NUMBER}\s*([a-z%]*)", text.strip().lower())
    if (
        match
        and match[2] in units
        and least <= (value := float(match[1]) * units[match[2]]) <= most
    ):
        return value
    raise ValueError(f"`{text}` is not {wanted}")
