"""`bench load`."""

import argparse
import sys

from bench._api.commands import quoted
from bench._cli import arguments as types
from bench._cli.measuring import measure_and_show
from bench._cli.output import exit_status
from bench._record.file_names import new_result_path
from bench._record.scenarios import NOVEL
from bench._workloads.load.flags import FLAGS


def add_arguments(parser: types.Parser) -> None:
    types.define(parser, execute, "bench load --backends 'server[url=http://127.0.0.1:8880]'")
    add = parser.add_argument
    types.add_flags(add, *FLAGS)
    types.add_out(add)
    parser.set_defaults(processes=1, sentences=3, scenarios=(NOVEL,))


def execute(arguments: argparse.Namespace) -> int:
    path = arguments.out or new_result_path("load", ".jsonl")
    report = f"bench report {quoted(path)}"
    summary = measure_and_show(arguments, path, f" For the levels that were finished: {report}")
    if summary.baseline:
        print(f"\nRecorded. For the plots: {report} --format html > load.html", file=sys.stderr)
    return exit_status(summary.has_fault)
