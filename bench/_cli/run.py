"""`bench run`."""

import argparse
import shlex
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench._api.errors import InputError
from bench._cli import arguments as types
from bench._cli.model_flags import add_model_flags, model_options
from bench._cli.variant_flags import named_choices

if TYPE_CHECKING:
    from bench._registry import Registry

_BESIDE_THE_RECORD = ""


def add_to(commands: "types.Commands") -> None:
    example = "bench run --backends 'cpu,small=onnx[precision=int8]' --quick"
    parser = types.add_command(commands, "run", "measure backends side by side", example, execute)

    what = parser.add_argument_group("what to run")
    add = what.add_argument
    add(
        "--backends",
        metavar="LIST",
        help="[label=]backend[[key=value,...]]; the first is the baseline. "
        "Default: the eager and ONNX ones that can run here",
    )
    add(
        "--sweep",
        action="append",
        dest="sweeps",
        metavar="KEY=A,B",
        help="run each value of an option",
    )
    add("--config", type=Path, metavar="FILE", help="named variants; default: ./bench.toml")
    add_model_flags(what)

    add = parser.add_argument_group("how much").add_argument
    add("--quick", action="store_true", default=None, help="a few short sentences")
    add("--sentences", type=types.count, metavar="N", help="novel sentences per process")
    add("--processes", type=types.count, metavar="N", help="rounds, each with fresh workers")
    add(
        "--budget",
        type=types.seconds,
        dest="budget_s",
        metavar="TIME",
        help="size the run to a time such as 5m",
    )
    add(
        "--scenarios",
        metavar="LIST",
        help="of repeat, revisit, seen-shape and restart; cold and novel always run",
    )
    add("--seed", type=int, metavar="N", help="draw other sentences")
    add("--replay", action="store_true", default=None, help="keep a log's order and its repeats")

    method = parser.add_argument_group("method")
    add_worker_flags(method)
    add = method.add_argument
    add("--sequential", action="store_true", default=None, help="alternate whole processes")
    add(
        "--cache",
        choices=("empty", "keep", "user"),
        help="the disk caches that a process starts with; default: empty",
    )
    add(
        "--min-effect",
        type=types.percent,
        metavar="PERCENT",
        help="the least that counts as faster or slower; default: 3",
    )
    add("--reference", metavar="BACKEND", help="what is scored against; default: cpu")

    add = parser.add_argument_group("output").add_argument
    add("--out", type=Path, metavar="FILE", help="default: a new file in ./results")
    add("--resume", type=Path, metavar="FILE", help="complete an interrupted run")
    add(
        "--save-audio",
        nargs="?",
        const=_BESIDE_THE_RECORD,
        metavar="FOLDER",
        help="keep the scored audio; default: beside the record",
    )
    add(
        "--record-text",
        action="store_true",
        default=None,
        help="record your own sentences as text, not by hash",
    )


def add_worker_flags(group: argparse._ActionsContainer) -> None:
    add = group.add_argument
    add("--threads", type=types.count, metavar="N", help="default: the usable physical cores")
    add(
        "--timeout",
        type=types.seconds,
        dest="timeout_s",
        metavar="SECONDS",
        help="for each import, load or request; default: 600",
    )
    add(
        "--memory-limit",
        type=types.byte_size,
        dest="memory_limit_bytes",
        metavar="SIZE",
        help="for each worker, such as 4G",
    )
    add("--fidelity", choices=("few", "all", "none"), help="sentences to score; default: few")


def execute(arguments: argparse.Namespace) -> int:
    from bench._analysis.summary import summarize
    from bench._cli.progress import shown_progress
    from bench._record.header import Settings
    from bench._registry import Registry
    from bench._report import terminal
    from bench._report.run_document import terminal_document
    from bench._runner.run import resume, resume_command, run

    if arguments.resume and arguments.out:
        raise InputError("--resume adds to the record that it names.", "Leave out --out.")
    registry = Registry.discover()
    path = arguments.resume or arguments.out or new_record_path()
    had_folder = path.parent.exists()
    given = given_settings(arguments, registry, path)
    try:
        with shown_progress() as observer:
            if arguments.resume:
                record = resume(path, given, registry, observer)
            else:
                record = run(Settings(**given), path, registry, observer)
    except KeyboardInterrupt:
        advice = f" To go on: {resume_command(path)}" if path.exists() else ""
        print(f"Interrupted.{advice}", file=sys.stderr)
        raise

    summary = summarize(record)
    terminal.draw(terminal_document(summary, with_details=False), sys.stdout)
    sys.stdout.flush()
    if record.header.plan.rounds or arguments.out or arguments.resume:
        quoted = shlex.quote(str(path))
        print(f"\nRecord: {quoted}. To post it on pull request N:", file=sys.stderr)
        print(f"  bench report {quoted} --format markdown | gh pr comment N -F -", file=sys.stderr)
    else:
        path.unlink()  # Nothing ran, and nobody asked for the file.
        if not had_folder:
            with suppress(OSError):
                path.parent.rmdir()
    return int(not summary.all_measured)


def given_settings(
    arguments: argparse.Namespace, registry: "Registry", record: Path
) -> dict[str, Any]:
    """Return the fields of `Settings` that the command line sets."""
    from bench._plan.config import read_named_variants
    from bench._plan.setup import default_model
    from bench._record.file_names import default_audio_folder
    from bench._record.header import Choice, Settings

    if arguments.config:  # A bad one is named even if no variant of it is used.
        read_named_variants(arguments.config)

    def choices(text: str) -> tuple[Choice, ...]:
        return named_choices(text, arguments.config, registry)

    def one_choice(text: str) -> Choice:
        if len(found := choices(text)) > 1:
            raise InputError("--reference names several backends.", "Name one.")
        return found[0]

    converters: dict[str, Any] = {
        "backends": choices,
        "reference": one_choice,
        "sweeps": tuple,
        "scenarios": lambda text: tuple(name.strip() for name in text.split(",")),
        "save_audio": lambda name: str(Path(name or default_audio_folder(record)).absolute()),
    }
    given = {
        name: converters[name](value) if name in converters else value
        for name in Settings.__struct_fields__
        if (value := getattr(arguments, name, None)) is not None
    }
    given["model_options"] = model_options(arguments)
    if not getattr(arguments, "resume", None):
        given.setdefault("model", default_model(given, registry))
    return given


def new_record_path() -> Path:
    import secrets

    return Path("results") / f"run-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}.jsonl"
