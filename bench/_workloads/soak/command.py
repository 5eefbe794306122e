"""`bench soak`."""

import argparse
import sys

from bench._api.commands import quoted
from bench._cli import arguments as types
from bench._cli.measuring import measure_and_show
from bench._cli.output import exit_status
from bench._judge.gates import Gate
from bench._record.file_names import new_result_path
from bench._record.scenarios import NOVEL
from bench._report.escaping import printable
from bench._workloads.soak.figures import SoakFigures
from bench._workloads.soak.flags import FLAGS
from bench._workloads.soak.judging import gate_leaks


def add_arguments(parser: types.Parser) -> None:
    example = "bench soak --backends onnx --requests 20000 --duration 4h"
    types.define(parser, execute, example)
    add = parser.add_argument
    types.add_flags(add, *FLAGS)
    add("--fail-leak", action="store_true", help="exit status 1 on a leak, and 3 with no verdict")
    types.add_out(add)
    parser.set_defaults(processes=1, scenarios=(NOVEL,))


def execute(arguments: argparse.Namespace) -> int:
    path = arguments.out or new_result_path("run", ".jsonl")
    advice = f" For the plots: bench report {quoted(path)} --format html > soak.html"
    summary = measure_and_show(arguments, path, advice)
    if summary.baseline:
        print(f"\nRecorded.{advice}", file=sys.stderr)
    why_unmeasured = {
        label: backend.memory.reasons.get("peak_rss_bytes", "some readings are missing")
        for label, backend in summary.backends.items()
    }
    soaks = summary.own_figures(SoakFigures)
    gate = gate_leaks(soaks, why_unmeasured) if arguments.fail_leak else Gate([], [])
    for why in (*gate.tripped, *gate.undecided):
        print(printable(f"--fail-leak: {why}"), file=sys.stderr)
    return exit_status(summary.has_fault, gate)
