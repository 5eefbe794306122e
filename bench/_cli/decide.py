"""`bench decide`."""

import argparse
import sys

from bench._api.errors import InputError
from bench._cli import arguments as types
from bench._cli.output import show, warn
from bench._cli.sentences import add_traffic_files, repeat_rate
from bench._decide.decision import decide
from bench._digest.sources import STDIN, Gathered, gather, read_shapes
from bench._judge.traffic import Traffic
from bench._plan import flags
from bench._registry import Registry
from bench._report.documents.decision import decision_document


def add_arguments(parser: types.Parser) -> None:
    example = "gh pr view 12 --json comments | bench decide - --repeat-rate 30%"
    types.define(parser, execute, example)
    add = parser.add_argument
    add_sources(parser)
    types.add_flags(add, *flags.TRAFFIC)
    add_traffic_files(parser)
    types.add_flags(add, *flags.LAYOUT, flags.PLUGIN)
    types.add_format(parser, "terminal", "markdown", "json")


def add_sources(parser: types.Parser) -> None:
    text = "records, folders, saved comments, or - for standard input"
    parser.add_argument("sources", nargs="*", metavar="SOURCE", help=text)


def read_sources(arguments: argparse.Namespace) -> Gathered:
    if not arguments.sources and sys.stdin and sys.stdin.isatty():
        raise InputError("No source was given.", "Name a record, a folder or a saved comment.")
    gathered = gather(arguments.sources or [STDIN])
    if not gathered.runs:
        raise InputError(" ".join(gathered.problems))
    return gathered


def usual_backends(registry: Registry) -> dict[str, dict[str, str]]:
    return {
        name: {b.name: b.device_kind for b in registry.backends_for(model) if b.default}
        for name, model in registry.models.items()
    }


def execute(arguments: argparse.Namespace) -> int:
    registry = Registry.discover(arguments.plugins)
    _refuse_misplaced(arguments)
    rate = repeat_rate(arguments, registry)
    lengths = read_shapes(arguments.shapes) if arguments.shapes else {}
    gathered = read_sources(arguments)
    if lengths and not any(run.model in lengths for run in gathered.runs.values()):
        raise InputError(f"{arguments.shapes.name} is for another model.", "Make it with --model.")
    if arguments.format != "terminal" or not sys.stdout.isatty():
        warn(*gathered.problems)

    given = {
        "requests": arguments.life_requests,
        "max_memory_bytes": arguments.max_memory_bytes,
        "min_effect": arguments.min_effect,
        "allow_differs": arguments.allow_differs,
        "allow_same_words": arguments.allow_same_words,
        "by": arguments.by,
    }
    traffic = Traffic(rate, **{name: value for name, value in given.items() if value is not None})
    decision = decide(
        gathered.runs.values(),
        traffic,
        lengths=lengths,
        offered=usual_backends(registry),
        problems=gathered.problems,
    )
    show(arguments.format, decision_document(decision), decision)
    return 0


def _refuse_misplaced(arguments: argparse.Namespace) -> None:
    given = [flag.name for flag in flags.LAYOUT if getattr(arguments, flag.field)]
    if given and arguments.traffic is None:
        raise InputError(f"--{given[0]} goes with --traffic.", "Name the log.")
    if arguments.traffic == "-" and "-" in (arguments.sources or ["-"]):
        raise InputError("Standard input cannot hold both runs and the log.", "Name a file.")
