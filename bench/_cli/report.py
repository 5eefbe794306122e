"""`bench report`."""

import argparse
import sys
from pathlib import Path

from bench._api.errors import InputError
from bench._cli import arguments as types
from bench._cli.output import show, warn
from bench._digest.comment_data import MARKER
from bench._digest.figures import backend_figures
from bench._digest.sources import read_one
from bench._judge.judgement import Judgement
from bench._judge.traffic import Traffic
from bench._plan.flag import PERCENT, Flag
from bench._record.file_names import default_audio_folder
from bench._record.record import Record, as_utf8, is_record, parse_record, read_limited, read_record
from bench._report.comment import render_comment
from bench._report.documents.gate import gate_blocks
from bench._report.documents.run import recomputed_document, report_json, terminal_document
from bench._report.formats import csv_format, trackers
from bench._report.summary import summarize

_FOR_MANY = ("html", "csv")
_TRACKERS = {
    "bencher": trackers.for_bencher,
    "github-action-benchmark": trackers.for_github_action_benchmark,
}
_FORMATS_OF_FLAGS = {
    "details": ("terminal",),
    "baseline": ("terminal", "json"),
    "audio": ("html",),
    "suites": ("pyperf",),
}


def add_arguments(parser: types.Parser) -> None:
    example = "bench report results/run.jsonl --format markdown | gh pr comment 12 -F -"
    types.define(parser, execute, example)
    add = parser.add_argument
    add(
        "runs",
        nargs="+",
        type=Path,
        metavar="RUN",
        help="a record or a saved comment; for html and csv, any number of records",
    )
    types.add_format(parser, "terminal", "markdown", "json", "csv", "html", "pyperf", *_TRACKERS)
    add("--details", action="store_true", help="terminal: show every table")
    add("--audio", type=Path, metavar="FOLDER", help="html: where --save-audio wrote, if elsewhere")
    add("--suites", type=Path, metavar="FOLDER", help="pyperf: write a suite for each backend")
    add("--baseline", metavar="LABEL", help="terminal, json: compare the others with this one")
    types.add_flags(add, Flag("min-effect", "PERCENT", "default: as in the run", PERCENT, "margin"))


def execute(arguments: argparse.Namespace) -> int:
    for flag, formats in _FORMATS_OF_FLAGS.items():
        if getattr(arguments, flag) and arguments.format not in formats:
            cause = f"--{flag} goes with --format {' or '.join(formats)}."
            raise InputError(cause, "Leave one out.")
    if arguments.format in _FOR_MANY:
        _report_many(arguments)
        return 0
    if len(arguments.runs) > 1:
        raise InputError(
            f"--format {arguments.format} shows one run.", "Name one, or use `bench decide`."
        )
    (path,) = arguments.runs
    data = as_utf8(read_limited(path))
    if not is_record(data) and MARKER in data:
        _report_comment(path, arguments)
    elif arguments.format in _TRACKERS:
        _report_to_tracker(parse_record(data, path.name), path, arguments.format)
    elif arguments.format == "pyperf":
        _report_pyperf(parse_record(data, path.name), path, arguments.suites)
    else:
        _report_record(parse_record(data, path.name), arguments)
    return 0


def _report_record(record: Record, arguments: argparse.Namespace) -> None:
    summary = summarize(record, arguments.margin, arguments.baseline)
    if arguments.format == "markdown":
        sys.stdout.write(render_comment(summary))
    else:
        document = terminal_document(summary, with_details=arguments.details)
        gate = gate_blocks(summary.judgement.gate)
        show(arguments.format, [*document, *gate], report_json(summary))


def _report_to_tracker(record: Record, path: Path, format_name: str) -> None:
    summary = summarize(record)
    _warn_if_not_whole(record, path)
    warn(*(f"`{label}` is left out: {why}." for label, why in trackers.left_out(summary).items()))
    if record.edited or not (figures := _TRACKERS[format_name](summary)):
        raise InputError("There are no figures that a tracker can trust.", "See `bench report`.")
    show("json", (), figures)


def _report_comment(path: Path, arguments: argparse.Namespace) -> None:
    """Recompute a comment's ratios from its data, whatever its table may have been edited to."""
    if arguments.format in ("pyperf", *_TRACKERS) or arguments.baseline:
        raise InputError(
            f"{path.name} is a comment, which holds no samples.", "Ask for the record."
        )
    digest, _ = read_one(str(path))
    min_effect = digest.min_effect if arguments.margin is None else arguments.margin
    judgement = Judgement(digest, Traffic(min_effect=min_effect))
    backends = {variant.label: backend_figures(variant) for variant in digest.variants}
    result = {"weights": digest.weights, "backends": backends} | judgement.as_json()
    show(arguments.format, recomputed_document(judgement), result)


def _report_pyperf(record: Record, path: Path, folder: Path | None) -> None:
    from bench._report.formats import pyperf_format

    _warn_if_not_whole(record, path)
    if folder is None:
        sys.stdout.write(pyperf_format.single_suite(record))
        return
    for name, suite in pyperf_format.suites_by_file(record).items():
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with (folder / name).open("x", encoding="utf-8") as file:
                file.write(suite)
        except OSError as error:
            cause = f"Cannot write {folder / name}: {error.strerror}."
            raise InputError(cause, "Give --suites a new folder.") from error
        print(folder / name)


def _report_many(arguments: argparse.Namespace) -> None:
    records, problems = {}, []
    for path in arguments.runs:
        try:
            records[path] = read_record(path)
        except InputError as error:
            problems.append(str(error))
    if not records:
        raise InputError(" ".join(problems), "For posted comments, use `bench board`.")
    warn(*problems)
    for path, record in records.items():
        _warn_if_not_whole(record, path)
    if arguments.format == "csv":
        sys.stdout.write(csv_format.render(list(records.values())))
        return

    from bench._report.formats.html.page import ShownRun, render_page

    runs = [
        ShownRun(
            record,
            summarize(record, arguments.margin),
            arguments.audio or default_audio_folder(path),
        )
        for path, record in records.items()
    ]
    sys.stdout.write(render_page(runs, problems))


def _warn_if_not_whole(record: Record, path: Path) -> None:
    if record.edited or not record.complete:
        state = "was edited after its run" if record.edited else "is cut short or unfinished"
        warn(f"{path.name} {state}.")
