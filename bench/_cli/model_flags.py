"""The flags that choose a model and its sentences."""

import argparse

from bench._api.errors import InputError
from bench._cli.corpus_flags import add_layout_flags


def add_model_flags(group: argparse._ActionsContainer, *, with_corpus: bool = True) -> None:
    add = group.add_argument
    add("--model", metavar="NAME", help="default: kokoro")
    add("--weights", metavar="PATH|random", help="default: download the real ones")
    add("--voice", metavar="NAME|FILE", help="default: the built-in voice")
    add("--model-option", action="append", metavar="KEY=VALUE", help="see `bench list`")
    if with_corpus:
        summary = "a built-in set, a list, table, log or document of yours, or - for standard input"
        add("--corpus", metavar="NAME|FILE", help=summary)
        add_layout_flags(group)


def model_options(arguments: argparse.Namespace) -> dict[str, str]:
    options = {}
    for item in arguments.model_option or ():
        name, equals, value = item.partition("=")
        if not equals:
            raise InputError(f"Cannot read `--model-option {item}`.", "Write it as KEY=VALUE.")
        options[name] = value
    shortcuts = {"weights": arguments.weights, "voice": arguments.voice}
    return options | {name: value for name, value in shortcuts.items() if value is not None}
