"""`bench run`."""

import argparse
import sys
from contextlib import suppress
from pathlib import Path

from bench._api.commands import quoted
from bench._api.errors import InputError
from bench._cli import arguments as types
from bench._cli.output import exit_status
from bench._cli.progress import shown_progress
from bench._plan import flags
from bench._record.file_names import new_result_path
from bench._report.documents.gate import gate_blocks
from bench._report.documents.run import terminal_document
from bench._report.formats import terminal
from bench._report.summary import Summary, summarize
from bench._runner.run import resume_command, start


def add_arguments(parser: types.Parser) -> None:
    example = "bench run --backends 'cpu,small=onnx[precision=int8]' --quick"
    types.define(parser, execute, example)
    for title, section in flags.RUN_SECTIONS.items():
        add = parser.add_argument_group(title).add_argument
        types.add_flags(add, *section)
    types.add_out(add)
    add("--resume", type=Path, metavar="FILE", help="complete an interrupted run")


def execute(arguments: argparse.Namespace) -> int:
    if arguments.resume and arguments.out:
        raise InputError("--resume adds to the record that it names.", "Leave out --out.")
    path = arguments.resume or arguments.out or new_result_path("run", ".jsonl")
    had_folder = path.parent.exists()
    try:
        with shown_progress() as observer:
            record = start(vars(arguments), path, bool(arguments.resume), observer)
    except KeyboardInterrupt:
        advice = f" To go on: {resume_command(path)}" if path.exists() else ""
        print(f"Interrupted.{advice}", file=sys.stderr)
        raise

    summary = summarize(
        record, limits=(arguments.fail_slower, arguments.fail_memory), ceilings=arguments.fail_above
    )
    is_kept = bool(record.header.plan.rounds or arguments.out or arguments.resume)
    try:
        terminal.draw(terminal_document(summary, with_details=False), sys.stdout)
        sys.stdout.flush()
    finally:  # With no report, the way to the record matters all the more.
        if not is_kept:
            path.unlink()  # Nothing ran, and nobody asked for the file.
            if not had_folder:
                with suppress(OSError):
                    path.parent.rmdir()
        status = conclude(summary, path if is_kept else None)
    return status


def conclude(summary: Summary, path: Path | None) -> int:
    """Say where the record is and what the gates found, and return the exit status."""
    if path:
        _tell_of_record(quoted(path), has_figures=summary.baseline is not None)
    if gate := summary.judgement.gate:
        print(file=sys.stderr)
        terminal.draw(gate_blocks(gate), sys.stderr)
    return exit_status(summary.has_fault, gate)


def _tell_of_record(path: str, *, has_figures: bool) -> None:
    if not has_figures:
        print(f"\nRecord: {path}", file=sys.stderr)
        return
    print(f"\nRecord: {path}. To post it on pull request N:", file=sys.stderr)
    print(f"  bench report {path} --format markdown | gh pr comment N -F -", file=sys.stderr)
