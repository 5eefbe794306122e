"""The flags with which commands other than `run` choose backends and bound their workers."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from bench._cli import arguments as types
from bench._cli.model_flags import model_options

if TYPE_CHECKING:
    from bench._record.header import Choice, Settings
    from bench._registry import Registry


def add_variant_flags(parser: argparse.ArgumentParser, default: str, timeout_s: float) -> None:
    add = parser.add_argument
    add(
        "--backend",
        "--backends",
        dest="backends",
        default=default,
        metavar="LIST",
        help="as for `bench run`; default: %(default)s",
    )
    add("--sweep", action="append", metavar="KEY=A,B", help="take each value of an option")
    add("--config", type=Path, metavar="FILE", help="named variants; default: ./bench.toml")
    add("--threads", type=types.count, metavar="N", help="default: the usable physical cores")
    add(
        "--timeout",
        type=types.seconds,
        default=timeout_s,
        metavar="SECONDS",
        help="for each step; default: %(default).0f",
    )
    add("--memory-limit", type=types.byte_size, metavar="SIZE", help="for each worker, such as 4G")


def variant_settings(arguments: argparse.Namespace, registry: "Registry") -> "Settings":
    from bench._record.header import Settings

    return Settings(
        model=arguments.model or Settings().model,
        model_options=model_options(arguments),
        backends=named_choices(arguments.backends, arguments.config, registry),
        sweeps=tuple(arguments.sweep or ()),
        corpus=getattr(arguments, "corpus", None),
        corpus_format=getattr(arguments, "corpus_format", None),
        text_column=getattr(arguments, "text_column", None),
        threads=arguments.threads,
        timeout_s=arguments.timeout,
        memory_limit_bytes=arguments.memory_limit,
    )


def named_choices(text: str, config: Path | None, registry: "Registry") -> tuple["Choice", ...]:
    """Parse a list of backends, in which the names from `bench.toml` may appear."""
    from bench._plan.choices import parse_choices
    from bench._plan.config import check_variant, read_named_variants
    from bench._plan.variants import expand_name

    path = config or Path("bench.toml")
    named = read_named_variants(path) if config or path.exists() else {}
    typed = parse_choices(text)
    for variant in (named[choice.backend] for choice in typed if choice.backend in named):
        check_variant(variant, path, registry)
    return tuple(expand_name(choice, named, registry) for choice in typed)
