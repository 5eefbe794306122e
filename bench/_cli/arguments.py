"""What the commands' parsers share."""

import argparse
import difflib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from bench._api.errors import InputError
from bench._plan.flag import Flag


class Parser(argparse.ArgumentParser):
    def __init__(self, **keywords: Any) -> None:
        # No abbreviations: a flag added later would break scripts that rely on one.
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(**keywords, allow_abbrev=False, formatter_class=formatter)

    def parse_known_args(self, *arguments: Any, **keywords: Any) -> Any:
        known, others = super().parse_known_args(*arguments, **keywords)
        if others:  # Refused here, where the command's own flags are known.
            flag = others[0].partition("=")[0]
            close = difflib.get_close_matches(flag, self._option_string_actions, n=1, cutoff=0.75)
            self.error(f"`{others[0]}` is not understood" + "".join(f"; try {c}" for c in close))
        return known, others

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}.", f"See `{self.prog} --help`.")


def add_command(commands: Any, name: str, summary: str) -> Parser:
    """`commands` is what `add_subparsers` returned, whose type argparse keeps private."""
    description = f"{summary[0].upper()}{summary[1:]}."
    parser: Parser = commands.add_parser(name, help=summary, description=description)
    return parser


def define(parser: Parser, execute: Callable[[argparse.Namespace], int], example: str) -> None:
    parser.epilog = f"example:\n  {example}"
    parser.set_defaults(execute=execute)


def add_flags(add: Callable[..., object], *flags: Flag, alias: str = "") -> None:
    """`add` is the `add_argument` of a parser or a group."""
    for flag in flags:
        default = flag.default or (flag.usual and flag.notation.spell(flag.usual))
        how: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
        if not flag.is_switch:
            how = {
                "action": "append" if flag.repeats else "store",
                "metavar": flag.metavar,
                "type": partial(_parsed, flag),
                "choices": flag.choices or None,
            }
        if flag.bare is not None:
            how |= {"nargs": "?", "const": flag.bare}
        text = f"{flag.help}; default: {default}" if default else flag.help
        names = (f"--{name}" for name in (alias, flag.name) if name)
        add(*names, dest=flag.field, default=flag.default, help=text.replace("%", "%%"), **how)


def add_format(parser: argparse.ArgumentParser, *formats: str) -> None:
    text = f"{', '.join(formats)}; default: %(default)s"
    parser.add_argument("--format", choices=formats, default=formats[0], metavar="NAME", help=text)


def add_out(add: Callable[..., object]) -> None:
    add("--out", type=Path, metavar="FILE", help="default: a new file in ./results")


def _parsed(flag: Flag, text: str) -> Any:
    try:
        return flag.notation.parse(text)
    except ValueError as error:  # argparse passes on the words of its own error only.
        raise argparse.ArgumentTypeError(error) from None
