"""The flags that say how a file of sentences is to be read."""

import argparse

_LAYOUTS = ("lines", "prose", "markdown", "csv", "tsv", "pipe", "brackets", "json", "jsonl")


def add_layout_flags(group: argparse._ActionsContainer) -> None:
    add = group.add_argument
    add(
        "--corpus-format",
        choices=_LAYOUTS,
        metavar="LAYOUT",
        help=f"{', '.join(_LAYOUTS)}; default: told from the content",
    )
    add("--text-column", metavar="NAME|N", help="a column or a JSON key; numbers count from 1")
