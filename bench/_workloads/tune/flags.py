"""The flags of `bench tune`."""

from dataclasses import replace

from bench._plan import flags
from bench._plan.flag import SECONDS, Flag

FLAGS = (
    *flags.MODEL,
    replace(flags.BACKENDS, help="as for `bench run`; default: all that the plugins propose here"),
    flags.SWEEP,
    flags.CONFIG,
    *flags.CORPUS,
    Flag("budget", "TIME", "a deadline for the whole search", SECONDS, "budget_s", default="20m"),
    *(
        flag
        for flag in flags.RUN
        if flag.name
        in ("sentences", "scenarios", "reference", "fidelity", "transcribe", "measures")
    ),
    flags.SEED,
    *flags.WORKERS,
    *flags.TRAFFIC,
)
