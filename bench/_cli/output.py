"""Prints a command's result in the format that was asked for."""

import sys
from collections.abc import Iterable

from bench._report.blocks import Block
from bench._report.formats import json_format, markdown, terminal


def show(format_name: str, document: Iterable[Block], result: object) -> None:
    if format_name == "terminal":
        terminal.draw(document, sys.stdout)
    elif format_name == "markdown":
        sys.stdout.write(markdown.render(document))
    else:
        sys.stdout.write(json_format.render(result))
