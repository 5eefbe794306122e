"""What the commands' parsers share."""

import argparse
import difflib
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

from bench._api.errors import InputError

if TYPE_CHECKING:
    Commands: TypeAlias = argparse._SubParsersAction["Parser"]

_NUMBER = r"(\d{1,15}(?:\.\d*)?|\.\d+)"


class Parser(argparse.ArgumentParser):
    def __init__(self, **keywords: Any) -> None:
        # No abbreviations: a flag added later would break scripts that rely on one.
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(**keywords, allow_abbrev=False, formatter_class=formatter)

    def parse_known_args(self, *arguments: Any, **keywords: Any) -> Any:
        known, others = super().parse_known_args(*arguments, **keywords)
        if others:  # Refused here, where the command's own flags are known.
            flag = others[0].partition("=")[0]
            close = difflib.get_close_matches(flag, self._option_string_actions, n=1)
            self.error(f"`{others[0]}` is not understood" + "".join(f"; try {c}" for c in close))
        return known, others

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}.", f"See `{self.prog} --help`.")


def add_command(
    commands: "Commands",
    name: str,
    summary: str,
    example: str,
    execute: Callable[[argparse.Namespace], int],
) -> Parser:
    description = f"{summary[0].upper()}{summary[1:]}."
    parser = commands.add_parser(
        name, help=summary, description=description, epilog=f"example:\n  {example}"
    )
    parser.set_defaults(execute=execute)
    return parser


def add_format(parser: argparse.ArgumentParser, *formats: str) -> None:
    parser.add_argument(
        "--format", choices=formats, default=formats[0], help="default: %(default)s"
    )


def count(text: str) -> int:
    if not re.fullmatch(r"\d{1,12}", text) or not int(text):
        raise argparse.ArgumentTypeError(f"`{text}` is not a whole number above zero")
    return int(text)


def seconds(text: str) -> float:
    units = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}
    return _quantity(text, units, "a time such as 90, 5m or 1h", least=1e-3)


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
    raise argparse.ArgumentTypeError(f"`{text}` is not {wanted}")
