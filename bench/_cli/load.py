"""`bench load`."""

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
from bench._report.formats import terminal
from bench._runner.run import run


def add_arguments(parser: types.Parser) -> None:
    types.define(parser, execute, "bench load --backends 'server[url=http://127.0.0.1:8880]'")
    add = parser.add_argument
    types.add_flags(add, *flags.LOAD)
    add("--out", type=Path, metavar="FILE", help="default: a new file in ./results")
    parser.set_defaults(processes=1, sentences=3, scenarios=(NOVEL,))


def execute(arguments: argparse.Namespace) -> int:
    registry = Registry.discover(arguments.plugins)
    path = arguments.out or new_result_path("load", ".jsonl")
    settings = run_settings(vars(arguments), registry, path)
    report = f"bench report {shlex.quote(str(path))}"
    try:
        with shown_progress() as observer:
            summary = summarize(run(settings, path, registry, observer))
    except KeyboardInterrupt:
        advice = f" For the levels that were finished: {report}" if path.exists() else ""
        print(f"Interrupted.{advice}", file=sys.stderr)
        raise
    terminal.draw(terminal_document(summary, with_details=False), sys.stdout)
    sys.stdout.flush()
    print(f"\nRecorded. For the plots: {report} --format html > load.html", file=sys.stderr)
    return int(not summary.all_measured)
