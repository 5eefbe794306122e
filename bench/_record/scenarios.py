"""The scenarios: the situations in which a request is timed, and how each is used."""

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
"""Follows the timing, to show whether a pipeline varies from call to call."""
LOAD: Final = "load"
"""One of many at once, in a level of `bench load`."""
FED: Final = "fed"
INTERRUPTED: Final = "interrupted"
"""In `bench converse`: a reply whose text comes in pieces, and one after an abandoned reply."""

# Not scenarios, but two more times of the novel requests, which are compared in the same way.
AUDIBLE: Final = "audible"
STALL: Final = "stall"

FED_WAITS: Final = "fed-waits"
"""First sound and pauses together: a reply that is heard sooner has more room for a pause."""

HEARD = (AUDIBLE, STALL)
IN_CONVERSATION = (FED, FED_WAITS, INTERRUPTED)
BY_EAR: dict[str, tuple[str, str]] = {
    AUDIBLE: (NOVEL, AUDIBLE),
    STALL: (NOVEL, STALL),
    FED: (FED, AUDIBLE),
    FED_WAITS: (FED, FED_WAITS),
    INTERRUPTED: (INTERRUPTED, AUDIBLE),
}
"""Every such time that is compared: of which requests it is, and which time."""
TOGETHER: Final = "together"
TYPICAL: Final = "typical"
"""Nor are these. A gate also judges all requests of `BASIC`, by their total and their median."""
SHAPE_PROBE = (PROBE_NEW, PROBE_REVISIT, PROBE_REPEAT)
COLD_PARTS = ("import", "load", FIRST, WARM_UP)

BASIC = (NOVEL, REPEAT, REVISIT)
"""Timed on every sentence. Quick runs and replays have these; gates use them."""
WARM = (*BASIC, SEEN_SHAPE)
"""Timed in a round's first process, once it has warmed up."""
AFTER_RESTART = (RESTART_SEEN, RESTART_UNSEEN)
COMPARED = (*WARM, COLD, *AFTER_RESTART)
SWITCHES = (*WARM, RESTART)
"""The words of `--scenarios`."""
