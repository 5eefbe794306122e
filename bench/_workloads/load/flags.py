"""The flags of `bench load`."""

from dataclasses import replace

from bench._plan import flags
from bench._plan.flag import (
    COUNT,
    MILLISECONDS,
    RATE,
    SECONDS,
    SHARE,
    Flag,
    Notation,
    split,
)


def _each(number: Notation) -> Notation:
    return Notation(
        lambda text: tuple(sorted(set(map(number.parse, split(text))))),
        lambda numbers: ",".join(f"{each:g}" for each in numbers),
    )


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
        _each(COUNT),
    ),
    Flag(
        "rate",
        "R,R...",
        "requests a second, which wait for no answer. With neither flag, find the capacity",
        _each(RATE),
        "rates",
    ),
    Flag("duration", "TIME", "of each level", SECONDS, "level_s", default="30s"),
    Flag(
        "audible-limit",
        "MS",
        "the longest wait for the first sound",
        MILLISECONDS,
        "audible_limit_ms",
    ),
    Flag(
        "stall-limit",
        "MS",
        "the longest that one request may pause in all",
        MILLISECONDS,
        "stall_limit_ms",
    ),
    Flag("repeat-rate", "SHARE", "of requests that repeat an earlier text, such as 0.3", SHARE),
)
