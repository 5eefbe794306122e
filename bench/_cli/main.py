"""The `bench` command. Only the module of the command that was asked for is imported."""

import argparse
import errno
import io
import os
import signal
import sys
from collections.abc import Container, Sequence
from contextlib import suppress
from importlib import import_module
from typing import TextIO

from bench import __version__
from bench._api.errors import BenchError, InputError
from bench._cli.arguments import Parser, add_command
from bench._report.escaping import printable_lines

_OF_OUTPUT = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EBADF, errno.EIO)
_COMMANDS = {
    "run": "measure backends side by side",
    "tune": "find the fastest settings for this machine whose audio is right",
    "soak": "follow memory and latency over many new sentences, and tell a leak from a cache",
    "load": "find how many listeners a backend can serve without a stutter",
    "converse": "feed backends text as a language model would, and interrupt them",
    "report": "show a recorded run",
    "decide": "choose a default backend from records and posted comments",
    "board": "put many runs on one page, or say whether yours is normal",
    "compare": "show what changed between two runs of the same work",
    "transcribe": "check that a run's saved audio still has the right words",
    "shapes": "show how soon a server has met the shapes that new text brings",
    "profile": "show where the time of a new sentence goes, beside a repeated one",
    "export": "export a model for a runtime, or measure exported programs' memory",
    "env": "manage environments for a model or another version of a runtime",
    "list": "list backends, models, corpora and their options",
    "doctor": "describe this machine, and say how to get each backend running",
    "corpus": "look at a set of sentences, or freeze one",
    "calibrate": "check bench's own accuracy on this machine (about an hour)",
}
_OF_WORKLOADS = ("tune", "soak", "load", "converse")


def build_parser(wanted: Container[str] = _COMMANDS) -> argparse.ArgumentParser:
    parser = Parser(
        prog="bench",
        description="Benchmarks text-to-speech inference on new and repeated sentences.",
        epilog="example:\n  bench run --backends rocm,rocm-miopen-fast,rocm-miopen",
    )
    parser.add_argument("--version", action="version", version=f"bench {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        command = add_command(commands, name, summary)
        if name in wanted:
            module = f"_workloads.{name}.command" if name in _OF_WORKLOADS else f"_cli.{name}"
            import_module(f"bench.{module}").add_arguments(command)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: PTH123, SIM115
    if not sys.stdout:
        return _fail("Standard output is closed. Send it to a file, or to /dev/null.")
    if isinstance(sys.stdout, io.TextIOWrapper):  # A file or a pipe gets UTF-8 in any locale.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")
    try:
        try:
            return _execute(sys.argv[1:] if argv is None else argv)
        finally:
            sys.stdout.flush()
    except BenchError as error:
        return _fail(str(error), 2 if isinstance(error, InputError) else 1)
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        _discard_if_unwritable(sys.stdout)
        if isinstance(error, BrokenPipeError):  # The reader, such as `head`, has seen enough.
            return 1
        if error.filename or error.errno not in _OF_OUTPUT:
            return _fail(f"{error}. Mend that, then try again.")
        return _fail(f"Cannot write the output: {error.strerror}. Send it somewhere else.")


def _execute(words: Sequence[str]) -> int:
    arguments = build_parser([word for word in words if word in _COMMANDS][:1]).parse_args(words)
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    status: int = arguments.execute(arguments)
    return status


def _fail(message: str, status: int = 1) -> int:
    with suppress(OSError):
        print(printable_lines(f"bench: {message}"), file=sys.stderr)
    _discard_if_unwritable(sys.stderr)
    return status


def _discard_if_unwritable(stream: TextIO) -> None:
    """Otherwise Python tries again as it exits, complains, and changes the exit status."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
