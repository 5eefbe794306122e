"""The flags of `bench soak`."""

from dataclasses import replace

from bench._plan import flags
from bench._plan.flag import COUNT, SECONDS, Flag

FLAGS = (
    *flags.MODEL,
    replace(flags.BACKENDS, help="as for `bench run`; they are soaked one by one"),
    flags.CONFIG,
    *flags.CORPUS,
    flags.SEED,
    *flags.WORKERS,
    flags.FIDELITY,
    Flag("requests", "N", "at most this many for each backend", COUNT, "sentences", default="1000"),
    Flag(
        "duration", "TIME", "at most this long, for all backends", SECONDS, "soak_s", default="30m"
    ),
)
