"""`bench converse`."""

import argparse

from bench._cli import arguments as types
from bench._cli.measuring import measure_and_show
from bench._cli.run import conclude
from bench._record.file_names import new_result_path
from bench._record.scenarios import NOVEL
from bench._runner.run import resume_command
from bench._workloads.converse.flags import FLAGS


def add_arguments(parser: types.Parser) -> None:
    types.define(parser, execute, "bench converse --backends 'server[url=tcp://127.0.0.1:10200]'")
    types.add_flags(parser.add_argument, *FLAGS)
    types.add_out(parser.add_argument)
    parser.set_defaults(scenarios=(NOVEL,))


def execute(arguments: argparse.Namespace) -> int:
    path = arguments.out or new_result_path("converse", ".jsonl")
    return conclude(measure_and_show(arguments, path, f" To go on: {resume_command(path)}"), path)
