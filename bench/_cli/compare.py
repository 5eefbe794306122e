"""`bench compare`."""

import argparse
from dataclasses import replace

from bench._cli import arguments as types
from bench._cli.output import exit_status, show
from bench._digest.sources import read_one
from bench._judge.comparing import compare_runs
from bench._judge.gates import Gate
from bench._plan import flags
from bench._report.documents.changes import changes_document


def add_arguments(parser: types.Parser) -> None:
    example = "bench compare main.jsonl branch.jsonl --fail-slower 10 --fail-memory 5"
    types.define(parser, execute, example)
    add = parser.add_argument
    add("old", metavar="OLD", help="a record or a saved comment")
    add("new", metavar="NEW")
    types.add_flags(add, *flags.GATES, flags.FAIL_CAPACITY, replace(flags.MIN_EFFECT, default="3"))
    types.add_format(parser, "terminal", "markdown", "json")


def execute(arguments: argparse.Namespace) -> int:
    (old, old_warnings), (new, new_warnings) = read_one(arguments.old), read_one(arguments.new)
    changes = compare_runs(
        old,
        new,
        arguments.min_effect,
        fail_slower=arguments.fail_slower,
        fail_memory=arguments.fail_memory,
        fail_capacity=arguments.fail_capacity,
        warnings=old_warnings + new_warnings,
    )
    show(arguments.format, changes_document(changes), changes)
    has_fault = any(backend.has_fault for backend in changes.backends)
    return exit_status(has_fault, Gate(changes.tripped, [], changes.undecided))
