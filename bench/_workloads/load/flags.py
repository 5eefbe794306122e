"""The flags of `bench load`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from bench._plan import flags
from bench._plan.flag import Flag, count, duration, milliseconds, names, rate, share


def _each(parse: Callable[[str], Any]) -> Callable[[str], tuple[Any, ...]]:
    return lambda text: tuple(sorted(set(map(parse, names(text)))))


def _listed(numbers: tuple[float, ...]) -> str:
    return ",".join(f"{number:g}" for number in numbers)


FLAGS = (
    *flags.MODEL,
    replace(flags.BACKENDS, help="as for `bench run`; they take turns, level by level"),
    flags.CONFIG,
    *flags.CORPUS,
    flags.SEED,
    *flags.WORKERS,
    replace(
        flags.FIDELITY, help="how many outputs of each level to grade against the text spoken alone"
    ),
    Flag(
        "listeners",
        "N,N...",
        "each asks for its next text when the last has finished playing",
        _each(count),
        spell=_listed,
    ),
    Flag(
        "rate",
        "R,R...",
        "requests a second, which wait for no answer. With neither flag, find the capacity",
        _each(rate),
        "rates",
        spell=_listed,
    ),
    duration("duration", "TIME", "of each level", sets="level_s", default="30s"),
    Flag(
        "audible-limit",
        "MS",
        "the longest wait for the first sound",
        milliseconds,
        "audible_limit_ms",
        spell="{:g}".format,
    ),
    Flag(
        "stall-limit",
        "MS",
        "the longest that one request may pause in all",
        milliseconds,
        "stall_limit_ms",
        spell="{:g}".format,
    ),
    Flag("repeat-rate", "SHARE", "of requests that repeat an earlier text, such as 0.3", share),
)
