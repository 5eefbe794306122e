"""The scenarios: the situations in which a request is timed, and how each is used."""

from dataclasses import dataclass
from typing import Final

NOVEL: Final = "novel"
REPEAT: Final = "repeat"
REVISIT: Final = "revisit"
SEEN_SHAPE: Final = "seen-shape"
COLD: Final = "cold"
RESTART: Final = "restart"
RESTART_SEEN: Final = "restart-seen"
RESTART_UNSEEN: Final = "restart-unseen"

# Requests that are recorded, but belong to no scenario.
FIRST: Final = "first"
WARM_UP: Final = "warm-up"
PRIMER: Final = "primer"
"""Only puts a process into the state that the next sample needs."""
PROBE_NEW: Final = "probe-new"
PROBE_REVISIT: Final = "probe-revisit"
PROBE_REPEAT: Final = "probe-repeat"
"""These three measure how many shapes a cache holds, and are in no other figure."""
AGAIN: Final = "again"
"""Follows the timing, to show how much a pipeline varies from call to call."""
LOAD: Final = "load"
"""One of many at once, in a level of `bench load`."""

# Not scenarios, but two more times of the novel requests, which are compared in the same way.
AUDIBLE: Final = "audible"
STALL: Final = "stall"

HEARD = (AUDIBLE, STALL)
SHAPE_PROBE = (PROBE_NEW, PROBE_REVISIT, PROBE_REPEAT)
COLD_PARTS = ("import", "load", FIRST, WARM_UP)


@dataclass(frozen=True)
class Scenario:
    name: str
    switch: str | None
    """The word that turns it on in `--scenarios`. None if it always runs."""
    is_basic: bool = False
    """Whether it is timed on every sentence. Quick runs and replays have these; gates use them."""
    needs: tuple[str, ...] = ()
    """The switches of the scenarios that it builds on, or is priced against."""


TABLE = (
    Scenario(NOVEL, NOVEL, is_basic=True),
    Scenario(REPEAT, REPEAT, is_basic=True),
    Scenario(REVISIT, REVISIT, is_basic=True),
    Scenario(SEEN_SHAPE, SEEN_SHAPE, needs=(REVISIT,)),
    Scenario(COLD, None),
    Scenario(RESTART_SEEN, RESTART),
    Scenario(RESTART_UNSEEN, RESTART),
)

COMPARED = tuple(scenario.name for scenario in TABLE)
BASIC = tuple(scenario.name for scenario in TABLE if scenario.is_basic)
WARM = tuple(scenario.name for scenario in TABLE if scenario.switch not in (None, RESTART))
"""Timed in a round's first process, once it has warmed up."""
AFTER_RESTART = tuple(scenario.name for scenario in TABLE if scenario.switch == RESTART)
SWITCHES = tuple(dict.fromkeys(scenario.switch for scenario in TABLE if scenario.switch))
