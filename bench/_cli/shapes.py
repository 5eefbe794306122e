"""`bench shapes`."""

import argparse

from bench._cli import arguments as types
from bench._cli.output import show
from bench._cli.progress import shown_progress
from bench._plan import flags
from bench._plan.flag import COUNT, Flag
from bench._plan.request import settings_from
from bench._registry import Registry
from bench._report.documents.shapes import shapes_document
from bench._surveys.corpus import survey_shapes


def add_arguments(parser: types.Parser) -> None:
    example = "bench shapes --corpus traffic.txt --warm-up warm-up.txt"
    types.define(parser, execute, example)
    add = parser.add_argument
    types.add_flags(add, *flags.MODEL, *flags.CORPUS)
    add("--warm-up", metavar="NAME|FILE", help="sentences that a server would speak at start")
    most = Flag("sentences", "N", "look at no more than this many", COUNT, default="2000")
    types.add_flags(add, most)
    types.add_format(parser, "terminal", "markdown", "json")


def execute(arguments: argparse.Namespace) -> int:
    registry = Registry.discover(arguments.plugins)
    settings = settings_from(vars(arguments), registry)
    with shown_progress() as observer:
        shapes = survey_shapes(settings, arguments.sentences, arguments.warm_up, registry, observer)
    show(arguments.format, shapes_document(shapes), shapes)
    return 0
