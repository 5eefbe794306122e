"""Reads Python keywords as the flags of `bench run`, so that both have one meaning."""

import argparse
from collections.abc import Iterator, Mapping

from bench._cli.arguments import Parser
from bench._cli.run_flags import add_run_flags
from bench._suggest import unknown


def parse_keywords(keywords: Mapping[str, object]) -> argparse.Namespace:
    parser = Parser(prog="bench run", add_help=False)  # Help would print and exit.
    add_run_flags(parser)
    actions = {a.option_strings[0][2:].replace("-", "_"): a for a in parser._actions}
    for name in keywords.keys() - actions.keys():
        raise unknown("keyword", name, actions)
    words = [word for name, value in keywords.items() for word in _words(actions[name], value)]
    return parser.parse_args(words)


def _words(action: argparse.Action, value: object) -> Iterator[str]:
    flag = action.option_strings[0]
    if value is True:
        yield flag
    elif isinstance(value, list | tuple) and isinstance(action, argparse._AppendAction):
        yield from (f"{flag}={item}" for item in value)
    elif isinstance(value, list | tuple):  # Repeated, the flag would keep only the last.
        yield f"{flag}={','.join(map(str, value))}"
    elif value is not None and value is not False:
        yield f"{flag}={value}"
