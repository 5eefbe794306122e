"""Which changes fail a build, under `--fail-slower` and `--fail-memory`."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from bench._analysis.comparison import with_baselines
from bench._analysis.lists import counted
from bench._analysis.names import plain_name
from bench._analysis.stalls import stalls_more
from bench._analysis.stats.ratio import Ratio
from bench._api.output import GRADES
from bench._digest.digest import Digest
from bench._digest.digesting import make_digest
from bench._judge.changes import BackendChange, MemoryChange, TimeChange, change_within_run
from bench._record.record import Record
from bench._record.scenarios import BASIC, HEARD, NOVEL, STALL


class Gate(Struct, frozen=True):
    tripped: list[str]
    """Why the build fails."""
    warnings: list[str]
    """What the gate could not have seen."""
    undecided: list[str] = []
    """Why the run cannot tell. The build passes only with nothing here or in `tripped`."""


def gate_of(
    record: Record, slower: float | None = None, memory: float | None = None
) -> Gate | None:
    """Return None for a run with no limit. Those given here replace the ones in its record."""
    slower = record.header.settings.thresholds.fail_slower if slower is None else slower
    memory = record.header.settings.thresholds.fail_memory if memory is None else memory
    return None if slower is memory is None else gate_run(make_digest(record), slower, memory)


def gate_run(run: Digest | None, slower: float | None, memory: float | None) -> Gate:
    """Hold each variant of one run against its baseline. The limits are fractions."""
    if slower is None and memory is None:
        return Gate([], [])
    if run is None:
        return Gate(["Nothing was measured."], [])
    tripped = [f"`{v.label}` has the status {v.status}." for v in run.variants if v.status != "ok"]
    if not run.complete:
        tripped.append("The run is unfinished.")
    changes = [change_within_run(*pair, run.min_effect) for pair in with_baselines(run.measured)]
    gate = gate_changes(changes, slower, memory, run.min_effect)
    lacking = [] if changes else ["No backend was measured beside a baseline."]
    return Gate([*tripped, *gate.tripped], gate.warnings, [*lacking, *gate.undecided])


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
    if change.failed_requests:
        yield f"{name} failed {counted(change.failed_requests, 'request')}"
    before, after = change.old_fidelity.grade, change.new_fidelity.grade
    if change.baseline and before == "broken":
        before = "differs"  # A broken baseline does not excuse another backend.
    if after in ("differs", "broken") and GRADES.index(after) > GRADES.index(before or "close"):
        yield f"{name} is {'graded' if change.baseline else 'now graded'} {after}"
    if (audio := change.audio) and audio.grade in ("differs", "broken"):
        state = "differs from" if audio.grade == "differs" else "is broken, against"
        yield f"The audio of {name} {state} the old run's: {', '.join(audio.deviations)}"
    if before and not (after or change.new_fidelity.scored or change.cached):
        yield f"{name} is {'not' if change.baseline else 'no longer'} graded"


def _tripped(change: BackendChange, slower: float | None, memory: float | None) -> Iterator[str]:
    name, where = f"`{change.label}`", "" if change.baseline else " in the new run"
    yield from (f"{regression}." for regression in regressions(change))
    for lost in change.lost:
        if (slower if lost in BASIC else memory) is not None:
            yield f"{name} has no {lost if lost in BASIC else f'{lost} memory'} figure{where}."
    if slower is not None:
        yield from filter(None, (_slowdown(change, time, slower) for time in _gated(change)))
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
        yield f"One round of {name} gives no interval for --fail-slower. Use --processes 4 or more."


def _blind_spots(
    change: BackendChange, slower: float | None, memory: float | None
) -> Iterator[str]:
    """Yield what a gate that did not trip may have let through."""
    name, remedy = f"`{change.label}`", "Use more rounds or a quieter machine."
    if slower is not None and not any(_slowdown(change, t, slower) for t in _gated(change)):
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


def has_new_stalls(change: BackendChange) -> bool:
    return stalls_more(*_stall_counts(change))


def _slowdown(change: BackendChange, time: TimeChange, limit: float) -> str | None:
    """Stalls widen the interval of the total, so they and the other requests are judged apart."""

    def says(found: Ratio) -> str:
        if time.scenario in HEARD:
            return _as_heard(change, time)
        where = plain_name(time.scenario)
        return f"`{change.label}` is {found.ratio:,.2f}× slower{_than(change)} on {where}"

    met_more_stalls = time.new_stalls > time.old_stalls
    if met_more_stalls and has_new_stalls(change) and time.ratio > 1 + limit:
        new, old = _stall_counts(change)
        return f"{says(time)}: in all, {new} of its requests stalled, against {old}."
    if _is_beyond(time, limit) and not met_more_stalls:  # A few more stalls may be bad luck.
        return f"{says(time)}{'' if time.scenario in HEARD else ', in total'}."
    smooth, could_be_beyond = time.without_stalls, (time.high or 0) > 1 + limit
    if smooth and _is_beyond(smooth, limit) and could_be_beyond:
        return f"{says(smooth)}, stalls aside."
    return None


def _as_heard(change: BackendChange, time: TimeChange) -> str:
    name, (old, new) = f"`{change.label}`", time.means_ms
    if time.scenario == STALL:
        return f"{name} pauses more{_than(change)}: {new:.0f} ms a request, against {old:.0f} ms"
    why = ". Its answers come whole, and not as a stream" * change.stopped_streaming
    return f"{name} is heard later{_than(change)}: after {new:.0f} ms, against {old:.0f} ms{why}"


def _needs_more(peak: MemoryChange, limit: float) -> bool:
    return peak.ratio > 1 + limit and not peak.could_be_chance


def _is_beyond(found: Ratio, limit: float) -> bool:
    return found.ratio > 1 + limit and (found.low or 0) > 1


def _stall_counts(change: BackendChange) -> tuple[int, int]:
    return sum(t.new_stalls for t in change.times), sum(t.old_stalls for t in change.times)


def _gated(change: BackendChange) -> list[TimeChange]:
    return [time for time in change.times if time.scenario in (*BASIC, *HEARD)]


def _than(change: BackendChange) -> str:
    return f" than `{change.baseline}`" if change.baseline else ""
