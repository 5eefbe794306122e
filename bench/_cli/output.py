"""How a command ends: its result, in the format that was asked for, and its exit status."""

import sys
from collections.abc import Iterable

from bench._judge.gates import Gate
from bench._report.blocks import Block
from bench._report.escaping import printable
from bench._report.formats import json_format, markdown, terminal

FAILED, CANNOT_TELL = 1, 3


def show(format_name: str, document: Iterable[Block], result: object) -> None:
    if format_name == "terminal":
        terminal.draw(document, sys.stdout)
    elif format_name == "markdown":
        sys.stdout.write(markdown.render(document))
    else:
        sys.stdout.write(json_format.render(result))


def warn(*problems: str) -> None:
    for problem in problems:
        print(f"bench: {printable(problem)}", file=sys.stderr)


def exit_status(has_fault: bool, gate: Gate | None = None) -> int:
    if has_fault or (gate and gate.tripped):
        return FAILED
    return CANNOT_TELL if gate and gate.undecided else 0
