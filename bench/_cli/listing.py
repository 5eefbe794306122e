"""`bench list`."""

import argparse
import sys

from bench._cli import arguments as types


def add_to(commands: "types.Commands") -> None:
    summary = "list backends, models, corpora and their options"
    types.add_command(commands, "list", summary, "bench list", execute)


def execute(arguments: argparse.Namespace) -> int:
    from bench._registry import Registry
    from bench._report.documents.inventory import list_document
    from bench._report.formats import terminal
    from bench._surveys.backends import survey

    registry = Registry.discover()
    terminal.draw(list_document(registry, survey(registry)), sys.stdout)
    return 0
