"""Which changes fail a build, under `--fail-slower` and `--fail-memory`."""

from collections.abc import Iterator

from bench._api.output import GRADES
from bench._decide.changes import BackendChange, TimeChange
from bench._record.scenarios import BASIC


def regressions(change: BackendChange) -> Iterator[str]:
    """Yield what got worse whatever the thresholds."""
    name = f"`{change.label}`"
    if change.old_status == "ok" and change.new_status != "ok":
        yield f"{name} is now {change.new_status}"
    if change.failed_requests:
        yield f"{name} failed {change.failed_requests} request(s)"
    before, after = change.old_fidelity.grade, change.new_fidelity.grade
    if after in ("differs", "broken") and GRADES.index(after) > GRADES.index(before or "close"):
        yield f"{name} is now graded {after}"
    if before and not after:
        yield f"{name} is no longer graded"


def tripped_gates(
    change: BackendChange, slower: float | None, memory: float | None
) -> Iterator[str]:
    name = f"`{change.label}`"
    yield from (f"{regression}." for regression in regressions(change))
    for lost in change.lost:
        if (slower if lost in BASIC else memory) is not None:
            yield f"{name} has no {lost}{' memory' * (lost not in BASIC)} figure in the new run."
    for time in _beyond(change, slower):
        if (time.low or 0) > 1:
            yield f"{name} is {time.ratio - 1:.0%} slower on {time.scenario}."
    if memory is not None and change.times and not change.memory:
        yield f"{name} has no memory figures to hold against the limit."
    for peak in change.memory:
        if memory is not None and peak.ratio > 1 + memory:
            yield f"{name} uses {peak.ratio - 1:.0%} more {peak.kind} memory."


def near_misses(change: BackendChange, slower: float | None) -> Iterator[str]:
    for time in _beyond(change, slower):
        if (time.low or 0) <= 1:
            yield (
                f"`{change.label}` looks {time.ratio - 1:.0%} slower on {time.scenario}, but the "
                "runs are too noisy to trip the gate. Use more rounds or a quieter machine."
            )


def _beyond(change: BackendChange, slower: float | None) -> list[TimeChange]:
    gated = (time for time in change.times if time.scenario in BASIC)
    return [time for time in gated if slower is not None and time.ratio > 1 + slower]
