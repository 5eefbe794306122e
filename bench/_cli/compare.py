"""`bench compare`."""

import argparse

from bench._cli import arguments as types


def add_to(commands: "types.Commands") -> None:
    summary = "show what changed between two runs of the same work"
    example = "bench compare main.jsonl branch.jsonl --fail-slower 10 --fail-memory 5"
    parser = types.add_command(commands, "compare", summary, example, execute)
    add = parser.add_argument
    add("old", metavar="OLD", help="a record or a saved comment")
    add("new", metavar="NEW")
    add(
        "--fail-slower",
        type=types.percent,
        metavar="PERCENT",
        help="exit 1 if a request is this much slower",
    )
    add(
        "--fail-memory",
        type=types.percent,
        metavar="PERCENT",
        help="exit 1 if a peak is this much higher",
    )
    add("--min-effect", type=types.percent, default=0.03, metavar="PERCENT", help="default: 3")
    types.add_format(parser, "terminal", "markdown", "json")


def execute(arguments: argparse.Namespace) -> int:
    from bench._cli.output import show
    from bench._decide.comparing import compare_runs
    from bench._report.documents.changes import changes_document
    from bench._share.sources import read_one

    (old, old_warnings), (new, new_warnings) = read_one(arguments.old), read_one(arguments.new)
    changes = compare_runs(
        old,
        new,
        arguments.min_effect,
        fail_slower=arguments.fail_slower,
        fail_memory=arguments.fail_memory,
        warnings=old_warnings + new_warnings,
    )
    show(arguments.format, changes_document(changes), changes)
    return int(bool(changes.tripped))
