"""The flags with which commands choose backends and bound their workers."""

import argparse
from pathlib import Path

from bench._cli import arguments as types


def add_variant_flags(parser: argparse.ArgumentParser, default: str | None) -> None:
    """For a command that is mostly given one backend."""
    parser.add_argument(
        "--backend",
        "--backends",
        dest="backends",
        default=default,
        metavar="LIST",
        help=f"as for `bench run`; default: {default or 'the reference backend'}",
    )
    add_sweep_flag(parser)
    add_config_flag(parser)


def add_sweep_flag(group: argparse._ActionsContainer) -> None:
    summary = "take each value of an option"
    group.add_argument("--sweep", action="append", dest="sweeps", metavar="KEY=A,B", help=summary)


def add_config_flag(group: argparse._ActionsContainer) -> None:
    summary = "named variants; default: ./bench.toml"
    group.add_argument("--config", type=Path, metavar="FILE", help=summary)


def add_worker_flags(group: argparse._ActionsContainer, timeout_s: float | None = None) -> None:
    add = group.add_argument
    add("--threads", type=types.count, metavar="N", help="default: the usable physical cores")
    add(
        "--timeout",
        type=types.seconds,
        default=timeout_s,
        dest="timeout_s",
        metavar="SECONDS",
        help=f"for each step, such as a load or a request; default: {timeout_s or 600:g}",
    )
    add(
        "--memory-limit",
        type=types.byte_size,
        dest="memory_limit_bytes",
        metavar="SIZE",
        help="for each worker, such as 4G",
    )


def add_fidelity_flag(group: argparse._ActionsContainer) -> None:
    summary = "sentences to score; default: few"
    group.add_argument("--fidelity", choices=("few", "all", "none"), help=summary)
