"""The flags that describe a run. The Python API takes them as keywords."""

import argparse

from bench._cli import arguments as types
from bench._cli.model_flags import add_model_flags
from bench._cli.variant_flags import (
    add_config_flag,
    add_fidelity_flag,
    add_sweep_flag,
    add_worker_flags,
)

_BESIDE_THE_RECORD = ""


def add_run_flags(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """Return the group of output flags, for the caller to say where the record goes."""
    what = parser.add_argument_group("what to run")
    add = what.add_argument
    add(
        "--backends",
        metavar="LIST",
        help="[label=]backend[[key=value,...]]; the first is the baseline. "
        "Default: the eager and ONNX ones that can run here",
    )
    add_sweep_flag(what)
    add_config_flag(what)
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
    add_fidelity_flag(method)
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

    output = parser.add_argument_group("output")
    add = output.add_argument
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
    return output
