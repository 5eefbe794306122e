"""Which changes fail a build, under `--fail-slower` and `--fail-memory`."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from bench._analysis.names import plain_name
from bench._judge.changes import BackendChange, MemoryChange
from bench._judge.comparison import TimeChange
from bench._record.scenarios import BASIC, BY_EAR, FED_WAITS, HEARD, NOVEL, STALL, TOGETHER, TYPICAL


class Gate(Struct, frozen=True):
    tripped: list[str]
    """Why the build fails."""
    warnings: list[str]
    """What the gate could not have seen."""
    undecided: list[str] = []
    """Why the run cannot tell. The build passes only with nothing here or in `tripped`."""


def gate_changes(
    changes: Sequence[BackendChange], slower: float | None, memory: float | None, min_effect: float
) -> Gate:
    """A change passes only if the runs rule out twice the limit."""
    gate = Gate([], [], [])
    doubled = [None if limit is None else max(2 * limit, min_effect) for limit in (slower, memory)]
    for change in changes:
        gate.tripped.extend(tripped := list(_tripped(change, slower, memory)))
        gate.warnings.extend(_blind_spots(change, slower, memory))
        if not tripped:
            gate.undecided.extend((*_untimed(change, slower), *_blind_spots(change, *doubled)))
    return gate


def regressions(change: BackendChange) -> Iterator[str]:
    """Yield what got worse whatever the thresholds."""
    name = f"`{change.label}`"
    if change.old_status == "ok" and change.new_status != "ok":
        yield f"{name} is now {change.new_status}"
    before, after = change.old_fidelity.grade, change.new_fidelity.grade
    graded = "is graded" if change.baseline else "is now graded"
    for kind, why in change.new_bars.items():
        yield f"{name} {graded} {kind}" if kind == after else f"{name} cannot win: {why}"
    if (audio := change.audio) and audio.grade in ("differs", "broken"):
        state = "differs from" if audio.grade == "differs" else "is broken, against"
        yield f"The audio of {name} {state} the old run's: {', '.join(audio.deviations)}"
    is_excused = change.cached or (change.baseline and before == "broken")
    if before and not (after or change.new_fidelity.scored or is_excused):
        yield f"{name} is {'not' if change.baseline else 'no longer'} graded"


def _tripped(change: BackendChange, slower: float | None, memory: float | None) -> Iterator[str]:
    name, where = f"`{change.label}`", "" if change.baseline else " in the new run"
    yield from (f"{regression}." for regression in regressions(change))
    for lost in change.lost:
        if lost in BASIC and slower is not None:
            yield f"{name} has no figure for {plain_name(lost)}{where}."
        elif lost not in BASIC and memory is not None:
            yield f"{name} has no {lost} memory figure{where}."
    if slower is not None:
        yield from (_slowdown(change, time) for time in slowdowns(change, slower))
    if memory is not None and change.times and not change.memory:
        yield f"{name} has no memory figures to hold against the limit."
    for peak in change.memory:
        if memory is not None and _needs_more(peak, memory):
            yield f"{name} uses {peak.ratio - 1:.0%} more {peak.kind} memory{_than(change)}."


def _untimed(change: BackendChange, slower: float | None) -> Iterator[str]:
    name = f"`{change.label}`"
    novel = next((time for time in change.times if time.scenario == NOVEL), None)
    if change.cached and not (novel and novel.high):
        yield f"Too few new sentences are left to judge {name}: a cache answered the others."
    elif slower is not None and novel and not novel.high:
        yield f"{name} has too few samples for an interval, which --fail-slower needs."


def _blind_spots(
    change: BackendChange, slower: float | None, memory: float | None
) -> Iterator[str]:
    """Yield what a gate that did not trip may have let through."""
    name, remedy = f"`{change.label}`", "Use a longer run or a quieter machine."
    if slower is not None and not slowdowns(change, slower):
        doubts = [time for time in _gated(change) if (time.high or 0) > 1 + slower]
        if time := max(doubts, key=lambda t: (t.ratio > 1 + slower, t.high or 0), default=None):
            is_beyond = time.ratio > 1 + slower
            how = f"looks {time.ratio:,.2f}×" if is_beyond else f"could be up to {time.high:,.2f}×"
            yield (
                f"{name} {how} slower{_than(change)} on {plain_name(time.scenario)}, "
                f"but the times are too noisy to trip the gate. {remedy}"
            )
    for peak in change.memory:
        most = max(peak.ratio, (peak.by_round and peak.by_round.high) or 0)
        if memory is not None and most > 1 + memory and not _needs_more(peak, memory):
            yield (
                f"{name} could need up to {most - 1:.0%} more {peak.kind} memory{_than(change)}, "
                "but its processes vary too much to trip the gate. Use more rounds."
            )


def detectable(change: BackendChange) -> float | None:
    """Return the least ratio that would mostly have been shown, in any scenario that is gated."""
    return max(filter(None, (time.detectable for time in _gated(change))), default=None)


def slowdowns(change: BackendChange, limit: float) -> list[TimeChange]:
    def beyond(times: Iterable[TimeChange]) -> list[TimeChange]:
        return [t for t in times if t.verdict == "slower" and t.deciding.ratio > 1 + limit]

    return beyond(_gated(change)) or beyond(filter(None, [change.together]))


def _slowdown(change: BackendChange, time: TimeChange) -> str:
    if time.scenario in BY_EAR:
        return f"{_as_heard(change, time)}."
    new, old = sum(t.new_stalls for t in change.times), sum(t.old_stalls for t in change.times)
    how = "outliers aside" if time.basis == "stalls aside" else "in total"
    stalls = f": {new} of its requests were outliers, against {old}" * change.stalls_more
    where, ratio = plain_name(time.scenario), time.deciding.ratio
    how = "" if time.scenario in (TOGETHER, TYPICAL) else f", {how}"
    return f"`{change.label}` is {ratio:,.2f}× slower{_than(change)} on {where}{how}{stalls}."


def _as_heard(change: BackendChange, time: TimeChange) -> str:
    name, (old, new) = f"`{change.label}`", time.means_ms
    if time.scenario == STALL:
        return f"{name} pauses more{_than(change)}: {new:.0f} ms a request, against {old:.0f} ms"
    if time.scenario == FED_WAITS:
        waits = f"{new:.0f} ms a reply, against {old:.0f} ms"
        return f"{name} keeps a listener waiting longer{_than(change)}: {waits}"
    why = ". Its answers come whole, and not as a stream" * change.stopped_streaming
    times = f"after {new:.0f} ms, against {old:.0f} ms"
    where = "" if time.scenario in HEARD else f" on {plain_name(time.scenario)}"
    return f"{name} is heard later{_than(change)}{where}: {times}{why}"


def _needs_more(peak: MemoryChange, limit: float) -> bool:
    return peak.ratio > 1 + limit and not peak.could_be_chance


def _gated(change: BackendChange) -> list[TimeChange]:
    return [time for time in change.times if time.scenario in (*BASIC, *BY_EAR)]


def _than(change: BackendChange) -> str:
    return f" than `{change.baseline}`" if change.baseline else ""
