"""The `bench` command. A command's module is light; its `execute` imports what it needs."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence

from bench import __version__
from bench._api.errors import BenchError, InputError
from bench._cli import (
    calibrate,
    compare,
    corpus,
    decide,
    doctor,
    env,
    export,
    listing,
    profile,
    report,
    run,
    shapes,
    soak,
)
from bench._cli.arguments import Parser
from bench._report.escaping import printable_lines

_COMMANDS = (
    run,
    soak,
    report,
    decide,
    compare,
    shapes,
    profile,
    export,
    env,
    listing,
    doctor,
    corpus,
    calibrate,
)


def build_parser() -> argparse.ArgumentParser:
    parser = Parser(
        prog="bench",
        description="Benchmarks text-to-speech inference on new and repeated sentences.",
        epilog="example:\n  bench run --backends rocm,rocm-miopen",
    )
    parser.add_argument("--version", action="version", version=f"bench {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in _COMMANDS:
        command.add_to(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # Whatever the locale.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    try:
        arguments = build_parser().parse_args(argv)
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
