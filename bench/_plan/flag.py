"""What a flag is, and how its values are typed."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from bench._record.settings import FlatSettings

_NUMBER = r"(\d{1,15}(?:\.\d*)?|\.\d+)"
_SECONDS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}
_MS = {"": 1, "ms": 1, "s": 1000}
_BYTES = {"": 1 << 20, "b": 1} | {
    letter + end: 1024**power for power, letter in enumerate("kmgt", 1) for end in ("", "b", "ib")
}


class Notation(NamedTuple):
    parse: Callable[[str], Any] = str
    """Its ValueError says what was wanted."""
    spell: Callable[[Any], str] = str


_TEXT = Notation()


@dataclass(frozen=True)
class Flag:
    name: str
    metavar: str | None
    """None makes it a switch, unless it has choices."""
    help: str
    notation: Notation = _TEXT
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
        return self.words_for(map(self.notation.spell, value if self.repeats else [value]))

    def words_for(self, texts: Iterable[str]) -> list[str]:
        flag = f"--{self.name}"  # A value that begins with a dash must not read as a flag.
        return [w for t in texts for w in ([f"{flag}={t}"] if t.startswith("-") else [flag, t])]


def split(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(","))


def _count(text: str) -> int:
    if not re.fullmatch(r"\d{1,12}", text) or not int(text):
        raise ValueError(f"`{text}` is not a whole number above zero")
    return int(text)


def _integer(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise ValueError(f"`{text}` is not a whole number") from None


def quantity(
    wanted: str,
    units: dict[str, int],
    least: float = 0,
    most: float = 1e9,
    to: Callable[[float], Any] = float,
) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        match = re.fullmatch(rf"{_NUMBER}\s*([a-z%]*)", text.strip().lower())
        if match and match[2] in units:
            value = float(match[1]) * units[match[2]]
            if least <= value <= most:
                return to(value)
        raise ValueError(f"`{text}` is not {wanted}")

    return parse


NAMES = Notation(split, ",".join)
COUNT = Notation(_count)
INTEGER = Notation(_integer)
SECONDS = Notation(quantity("a time such as 90, 5m or 1h", _SECONDS, 1e-3), "{:.10g}".format)
MILLISECONDS = Notation(quantity("a time such as 500, 500ms or 2s", _MS), "{:g}".format)
RATE = Notation(quantity("a number of requests a second, such as 0.5", {"": 1}, 1e-3))
BYTES = Notation(quantity("a size such as 800M or 4G", _BYTES, 1, 2**53, int), "{}b".format)
PERCENT = Notation(
    quantity("a percentage such as 3", {"": 1, "%": 1}, to=lambda percent: percent / 100),
    lambda share: f"{share * 100:g}",
)
SHARE = Notation(
    quantity("a share such as 0.3 or 30%", {"": 100, "%": 1}, 0, 100, lambda each: each / 100)
)
