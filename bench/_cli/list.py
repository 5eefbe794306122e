"""`bench list`."""

import argparse
import sys

from bench._cli import arguments as types
from bench._plan import flags
from bench._registry import Registry
from bench._report.documents.inventory import list_document
from bench._report.formats import terminal
from bench._surveys.backends import survey


def add_arguments(parser: types.Parser) -> None:
    types.define(parser, execute, "bench list")
    types.add_flags(parser.add_argument, flags.PLUGIN)


def execute(arguments: argparse.Namespace) -> int:
    registry = Registry.discover(arguments.plugins)
    terminal.draw(list_document(registry, survey(registry)), sys.stdout)
    return 0
