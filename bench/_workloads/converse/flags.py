"""The flags of `bench converse`."""

from dataclasses import replace

from bench._plan import flags
from bench._plan.flag import Flag, Notation, quantity

_PACE = Notation(
    quantity("a number of words a second from 1 to 10000", {"": 1}, 1, 10_000), "{:g}".format
)
_HELP = {
    "quick": "two rounds of two exchanges",
    "sentences": "exchanges in each round; default: 3",
    "processes": "rounds; each starts every backend afresh; default: 3",
    "budget": "a deadline, such as 5m",
}
_OF_RUN_ALONE = ("scenarios", "shape-cache", "replay")

FLAGS = (
    Flag("feed", "WORDS", "how many words arrive in a second", _PACE, default="25"),
    *(
        replace(flag, help=_HELP.get(flag.name, flag.help))
        for flag in flags.RUN
        if flag.name not in _OF_RUN_ALONE
    ),
)
