"""`bench tune`."""

import argparse
import sys
from collections.abc import Iterable, Mapping

from bench._api.commands import quoted
from bench._cli import arguments as types
from bench._cli.measuring import measure_and_show
from bench._cli.output import exit_status
from bench._cli.sentences import add_traffic_files, repeat_rate
from bench._digest.sources import read_shapes
from bench._plan.choices import parse_sweep
from bench._record.file_names import new_result_path
from bench._record.privacy import hashed
from bench._record.scenarios import NOVEL, REVISIT, SEEN_SHAPE
from bench._registry import Registry
from bench._report.escaping import printable
from bench._runner.run import resume_command
from bench._workloads.tune.flags import FLAGS
from bench._workloads.tune.judging import winner


def add_arguments(parser: types.Parser) -> None:
    types.define(parser, execute, "bench tune --max-memory 1G")
    types.add_flags(parser.add_argument, *FLAGS)
    add_traffic_files(parser)
    types.add_out(parser.add_argument)
    parser.set_defaults(is_tuning=True)


def execute(arguments: argparse.Namespace) -> int:
    arguments.repeat_rate = repeat_rate(arguments, Registry.discover(arguments.plugins))
    # Only what the traffic gives a price is worth timing.
    needed = [NOVEL, *(arguments.scenarios or ())]
    needed += [REVISIT] if arguments.repeat_rate else []
    if arguments.shapes:
        (lengths,) = read_shapes(arguments.shapes).values()
        arguments.traffic_lengths = tuple(lengths)
        needed.append(SEEN_SHAPE)
    arguments.scenarios = tuple(needed)
    path = arguments.out or new_result_path("run", ".jsonl")
    summary = measure_and_show(arguments, path, f" To go on: {resume_command(path)}")
    if label := winner(summary.judgement):
        _name_hashed(arguments.sweeps or (), summary.backends[label].variant.options)
    print(f"\nRecord: {quoted(path)}", file=sys.stderr)
    # A faulty candidate is no failure, since finding it is part of the search.
    return exit_status(label is None)


def _name_hashed(sweeps: Iterable[str], options: Mapping[str, str]) -> None:
    """A report has only the hash of free text, from which nobody could tell which value won."""
    for key, values in map(parse_sweep, sweeps):
        for value in (each for each in values if hashed(each) == options.get(key)):
            print(printable(f"The winner's `{key}` is: {value}"), file=sys.stderr)
