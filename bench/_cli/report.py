"""`bench report`."""

import argparse
import sys
from pathlib import Path

from bench._cli import arguments as types


def add_to(commands: "types.Commands") -> None:
    example = "bench report results/run.jsonl --format markdown"
    parser = types.add_command(commands, "report", "show a recorded run", example, execute)
    parser.add_argument("run", type=Path, metavar="RUN")
    types.add_format(parser, "terminal", "markdown", "json")
    parser.add_argument("--details", action="store_true", help="every table, in the terminal")
    parser.add_argument(
        "--min-effect", type=types.percent, metavar="PERCENT", help="default: as in the run"
    )


def execute(arguments: argparse.Namespace) -> int:
    from bench._analysis.summary import summarize
    from bench._record.record import read_record
    from bench._report import json_format, markdown, terminal
    from bench._report.run_document import comment_document, terminal_document

    summary = summarize(read_record(arguments.run), arguments.min_effect)
    if arguments.format == "terminal":
        terminal.draw(terminal_document(summary, with_details=arguments.details), sys.stdout)
    elif arguments.format == "markdown":
        sys.stdout.write(markdown.render(comment_document(summary)))
    else:
        sys.stdout.write(json_format.render(summary))
    return 0
