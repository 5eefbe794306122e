"""`bench soak`."""

import argparse
import shlex
import sys
from pathlib import Path

from bench._analysis.summary import summarize
from bench._cli import arguments as types
from bench._cli.progress import shown_progress
from bench._plan import flags
from bench._plan.request import run_settings
from bench._record.file_names import new_result_path
from bench._record.scenarios import NOVEL
from bench._registry import Registry
from bench._report.documents.run import terminal_document
from bench._report.documents.workloads.soak import leak_faults
from bench._report.escaping import printable
from bench._report.formats import terminal
from bench._runner.run import run


def add_arguments(parser: types.Parser) -> None:
    example = "bench soak --backends onnx --requests 20000 --duration 4h"
    types.define(parser, execute, example)
    add = parser.add_argument
    types.add_flags(add, *flags.SOAK)
    add("--fail-leak", action="store_true", help="exit status 1 on a leak, or with no verdict")
    add("--out", type=Path, metavar="FILE", help="default: a new file in ./results")
    parser.set_defaults(processes=1, scenarios=(NOVEL,))


def execute(arguments: argparse.Namespace) -> int:
    registry, path = (
        Registry.discover(arguments.plugins),
        arguments.out or new_result_path("run", ".jsonl"),
    )
    settings = run_settings(vars(arguments), registry, path)
    advice = f" For the plots: bench report {shlex.quote(str(path))} --format html > soak.html"
    try:
        with shown_progress() as observer:
            summary = summarize(run(settings, path, registry, observer))
    except KeyboardInterrupt:
        print(f"Interrupted.{advice if path.exists() else ''}", file=sys.stderr)
        raise
    terminal.draw(terminal_document(summary, with_details=False), sys.stdout)
    sys.stdout.flush()
    print(f"\nRecorded.{advice}", file=sys.stderr)
    faults = list(leak_faults(summary)) if arguments.fail_leak else []
    for fault in faults:
        print(printable(f"--fail-leak: {fault}"), file=sys.stderr)
    return int(not summary.all_measured or bool(faults))
