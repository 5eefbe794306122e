"""Reads the user's own sentences or traffic, and tells them how the file was understood."""

import argparse
import sys
from pathlib import Path

from bench._api.errors import InputError
from bench._cli import arguments as types
from bench._corpus.corpus import Corpus, load_corpus
from bench._judge.traffic import TIME
from bench._registry import Registry
from bench._report.escaping import printable


def load_and_tell(name: str, arguments: argparse.Namespace, registry: Registry) -> Corpus:
    corpus = load_corpus(
        name, registry, arguments.corpus_format, arguments.text_column, arguments.encoding
    )
    for line in corpus.account():
        print(printable(line), file=sys.stderr)
    return corpus


def add_traffic_files(parser: types.Parser) -> None:
    add = parser.add_argument
    add("--traffic", metavar="FILE", help="take the repeat rate from this log of requests")
    add(
        "--shapes",
        type=Path,
        metavar="FILE",
        help="the lengths of your traffic, from `bench shapes --format json`",
    )


def repeat_rate(arguments: argparse.Namespace, registry: Registry) -> float:
    rate = float(arguments.repeat_rate or 0)
    if arguments.traffic:
        if rate:
            raise InputError("--repeat-rate is not allowed with --traffic.", "Give one of them.")
        rate = load_and_tell(arguments.traffic, arguments, registry).repeat_rate
    if rate and (arguments.by or TIME) != TIME:
        raise InputError(
            f"--by {arguments.by} is judged on new sentences alone.", "Leave out the repeat rate."
        )
    return rate
