"""The `bench` command. Only the module of the command that was asked for is imported."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Container, Sequence
from importlib import import_module

from bench import __version__
from bench._api.errors import BenchError, InputError
from bench._cli.arguments import Parser, add_command
from bench._report.escaping import printable_lines

_COMMANDS = {
    "run": "measure backends side by side",
    "soak": "follow memory and latency over many new sentences, and tell a leak from a cache",
    "report": "show a recorded run",
    "decide": "choose a default backend from records and posted comments",
    "compare": "show what changed between two runs of the same work",
    "shapes": "show how soon a server has met the shapes that new text brings",
    "profile": "show where the time of a new sentence goes, beside a repeated one",
    "export": "export a model for a runtime, or measure exported programs' memory",
    "env": "manage environments for a model or another version of a runtime",
    "list": "list backends, models, corpora and their options",
    "doctor": "describe this machine, and say how to get each backend running",
    "corpus": "look at a set of sentences, or freeze one",
    "calibrate": "hold the harness against known costs on this machine (about half an hour)",
}


def build_parser(wanted: Container[str] = _COMMANDS) -> argparse.ArgumentParser:
    parser = Parser(
        prog="bench",
        description="Benchmarks text-to-speech inference on new and repeated sentences.",
        epilog="example:\n  bench run --backends rocm,rocm-miopen",
    )
    parser.add_argument("--version", action="version", version=f"bench {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        command = add_command(commands, name, summary)
        if name in wanted:
            import_module(f"bench._cli.{name}").add_arguments(command)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # Whatever the locale.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    try:
        words = sys.argv[1:] if argv is None else argv
        arguments = build_parser([w for w in words if w in _COMMANDS][:1]).parse_args(words)
        status: int = arguments.execute(arguments)
        sys.stdout.flush()
    except BenchError as error:
        print(printable_lines(f"bench: {error}"), file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return status
