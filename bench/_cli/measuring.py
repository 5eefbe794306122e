"""What the workloads' own commands share: a new run, and its report."""

import argparse
import sys
from pathlib import Path

from bench._cli.progress import shown_progress
from bench._plan.request import run_settings
from bench._registry import Registry
from bench._report.documents.run import terminal_document
from bench._report.formats import terminal
from bench._report.summary import Summary, summarize
from bench._runner.run import run


def measure_and_show(arguments: argparse.Namespace, path: Path, if_interrupted: str) -> Summary:
    """`if_interrupted` is advice, which is given only if something was recorded."""
    registry = Registry.discover(arguments.plugins)
    settings = run_settings(vars(arguments), registry, path)
    try:
        with shown_progress() as observer:
            summary = summarize(run(settings, path, registry, observer))
    except KeyboardInterrupt:
        print(f"Interrupted.{if_interrupted if path.exists() else ''}", file=sys.stderr)
        raise
    terminal.draw(terminal_document(summary, with_details=False), sys.stdout)
    sys.stdout.flush()
    return summary
