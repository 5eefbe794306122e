"""`bench decide`."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from bench._api.errors import InputError
from bench._cli import arguments as types
from bench._cli.output import show
from bench._cli.sentences import load_and_tell
from bench._decide.decision import decide
from bench._decide.traffic import TIME, Traffic
from bench._plan import flags
from bench._record.scenarios import HEARD
from bench._registry import Registry
from bench._report.documents.decision import decision_document
from bench._report.escaping import printable
from bench._share.sources import STDIN, gather, read_shapes


def add_arguments(parser: types.Parser) -> None:
    example = "gh pr view 12 --json comments | bench decide - --repeat-rate 30%"
    types.define(parser, execute, example)
    add = parser.add_argument
    add(
        "sources",
        nargs="*",
        metavar="SOURCE",
        help="records, folders, saved comments, or - for standard input",
    )
    rate = parser.add_mutually_exclusive_group()
    rate.add_argument(
        "--repeat-rate",
        type=types.share,
        default=0.0,
        metavar="R",
        help="the share of requests that repeat earlier text, as 0.3 or 30%%; default: 0",
    )
    rate.add_argument("--traffic", metavar="FILE", help="take the repeat rate from this log")
    types.add_flags(add, *flags.LAYOUT, flags.PLUGIN)
    add(
        "--requests",
        type=types.count,
        default=1000,
        metavar="N",
        help="in the life of one process; default: %(default)s",
    )
    add(
        "--max-memory",
        type=types.byte_size,
        metavar="SIZE",
        help="on the host and on the GPU, such as 4G",
    )
    types.add_flags(add, replace(flags.MIN_EFFECT, default="3"))
    add("--allow-differs", action="store_true", help="let audio that is graded `differs` win")
    add(
        "--allow-same-words",
        action="store_true",
        help="the same, but only if `--transcribe` found that it keeps its words",
    )
    add(
        "--by",
        choices=(TIME, *HEARD),
        default=TIME,
        help="a request's whole time, its time to sound, or its stalls in playing; default: time",
    )
    add(
        "--shapes",
        type=Path,
        metavar="FILE",
        help="your traffic's shapes, from `bench shapes --format json`",
    )
    types.add_format(parser, "terminal", "markdown", "json")


def execute(arguments: argparse.Namespace) -> int:
    if not arguments.sources and sys.stdin and sys.stdin.isatty():
        raise InputError("No source was given.", "Name a record, a folder or a saved comment.")
    registry = Registry.discover(arguments.plugins)
    repeat_rate = _repeat_rate(arguments, registry)
    if repeat_rate and arguments.by != TIME:
        raise InputError(
            f"--by {arguments.by} is judged on new sentences alone.", "Leave out the repeat rate."
        )
    lengths = read_shapes(arguments.shapes) if arguments.shapes else {}
    gathered = gather(arguments.sources or [STDIN])
    if not gathered.runs:
        raise InputError(" ".join(gathered.problems))
    if lengths and not any(run.model in lengths for run in gathered.runs.values()):
        raise InputError(f"{arguments.shapes.name} is for another model.", "Make it with --model.")
    if arguments.format != "terminal" or not sys.stdout.isatty():
        for problem in gathered.problems:
            print(f"bench: {printable(problem)}", file=sys.stderr)

    traffic = Traffic(
        repeat_rate=repeat_rate,
        requests=arguments.requests,
        max_memory_bytes=arguments.max_memory,
        min_effect=arguments.min_effect,
        allow_differs=arguments.allow_differs,
        allow_same_words=arguments.allow_same_words,
        by=arguments.by,
    )
    offered = {
        name: {b.name: b.device_kind for b in registry.backends_for(model) if b.default}
        for name, model in registry.models.items()
    }
    decision = decide(
        gathered.runs.values(),
        traffic,
        lengths=lengths,
        offered=offered,
        problems=gathered.problems,
    )
    show(arguments.format, decision_document(decision), decision)
    return 0


def _repeat_rate(arguments: argparse.Namespace, registry: Registry) -> float:
    if arguments.traffic is None:
        if given := [flag.name for flag in flags.LAYOUT if getattr(arguments, flag.field)]:
            raise InputError(f"--{given[0]} goes with --traffic.", "Name the log.")
        return float(arguments.repeat_rate)
    if arguments.traffic == "-" and "-" in (arguments.sources or ["-"]):
        raise InputError("Standard input cannot hold both runs and the log.", "Name a file.")
    return load_and_tell(arguments.traffic, arguments, registry).repeat_rate
