"""`bench export`."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from bench._api.errors import InputError
from bench._cli import arguments as types
from bench._cli.output import show
from bench._cli.progress import shown_progress
from bench._plan import flags
from bench._plan.request import settings_from
from bench._registry import Registry
from bench._report.documents.export import export_document
from bench._report.escaping import printable
from bench._surveys.export import export_all, inspect_all


def add_arguments(parser: types.Parser) -> None:
    types.define(parser, execute, "bench export --backend onnx --out exported")
    add = parser.add_argument
    summary = "as for `bench run`; default: the first that runs only what it exports"
    types.add_flags(add, replace(flags.BACKENDS, help=summary), alias="backend")
    types.add_flags(add, flags.SWEEP, flags.CONFIG, flags.THREADS, flags.MEMORY_LIMIT)
    types.add_flags(add, replace(flags.TIMEOUT, default="3600"), *flags.MODEL)
    add("--out", type=Path, metavar="FOLDER", help="copy the files here from the cache")
    add(
        "--inspect",
        nargs="*",
        type=Path,
        metavar="FILE",
        help="load and run these programs, or else the export's, and report their memory",
    )
    types.add_format(parser, "terminal", "markdown", "json")


def execute(arguments: argparse.Namespace) -> int:
    if arguments.inspect and arguments.out:
        raise InputError("--inspect with files exports nothing.", "Leave out --out.")
    registry = Registry.discover(arguments.plugins)
    settings = settings_from(vars(arguments), registry)
    with shown_progress() as observer:
        if arguments.inspect:
            results = inspect_all(settings, arguments.inspect, registry, observer)
        else:
            inspecting = arguments.inspect is not None
            results = export_all(settings, arguments.out, inspecting, registry, observer)
    show(arguments.format, export_document(results), results)
    sys.stdout.flush()
    for label, outcome in results.backends.items():
        if outcome.folder:
            print(printable(f"The files of {label} are in {outcome.folder}"), file=sys.stderr)
    return int(any(outcome.status != "ok" for outcome in results.backends.values()))
