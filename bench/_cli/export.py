"""`bench export`."""

import argparse
import sys
from pathlib import Path

from bench._api.errors import InputError
from bench._cli import arguments as types
from bench._cli.model_flags import add_model_flags
from bench._cli.variant_flags import add_variant_flags, add_worker_flags

_STEP_TIMEOUT_S = 3600.0


def add_to(commands: "types.Commands") -> None:
    summary = "export a model for a runtime, or measure exported programs' memory"
    example = "bench export --backend 'executorch[max_frames=512]' --out kokoro"
    parser = types.add_command(commands, "export", summary, example, execute)
    add_variant_flags(parser, default="executorch")
    add_worker_flags(parser, _STEP_TIMEOUT_S)
    add_model_flags(parser, with_corpus=False)
    add = parser.add_argument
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
    from bench._cli.output import show
    from bench._cli.progress import shown_progress
    from bench._cli.settings import settings_from
    from bench._registry import Registry
    from bench._report.documents.export import export_document
    from bench._report.escaping import printable
    from bench._surveys.export import export_all, inspect_all

    if arguments.inspect and arguments.out:
        raise InputError("--inspect with files exports nothing.", "Leave out --out.")
    registry = Registry.discover()
    settings = settings_from(arguments, registry)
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
