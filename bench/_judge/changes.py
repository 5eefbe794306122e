"""How one backend differs from another, or from itself in an earlier run.

As JSON, `Changes` is `bench compare --format json`.
"""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from bench._analysis.fidelity import FidelityFigures
from bench._analysis.heard import STALL_ALLOWANCE_MS
from bench._analysis.stats.line import Line
from bench._analysis.stats.ratio import (
    Cluster,
    Estimate,
    Ratio,
    estimate,
    estimate_of_totals,
    of_a_size,
    stands_out,
)
from bench._digest.digest import Tally, VariantDigest, stalls_in
from bench._judge.audio_change import AudioChange, audio_change
from bench._judge.capacity import CapacityChange
from bench._judge.measure_changes import MeasureChange
from bench._record.scenarios import AUDIBLE, BASIC, COLD, HEARD, NOVEL, STALL

# What a quiet machine can drift between two runs, with no sign of it inside either.
_LEAST_DRIFT = 0.02
# A change of this many half-widths of its interval is shown about four times in five.
_DETECTABLE = 1.4
_LEAST_SILENCE_MS = 20

_Rounds = Sequence[tuple[int, int]]
"""The place of each round on the old side and on the new."""
_Widen = Callable[[Estimate], Estimate]


class TimeChange(Ratio, frozen=True):
    """The ratio is of total times."""

    scenario: str
    old_mean_ms: float
    new_mean_ms: float
    detectable: float | None = None
    """The least ratio that such runs would mostly show, were every request slower by it."""
    old_stalls: int = 0
    new_stalls: int = 0
    without_stalls: Ratio | None = None
    """Set if there were any. Each counts as a usual request of its length."""

    @property
    def means_ms(self) -> tuple[float, float]:
        """The old and the new, without the allowance that is added to stalls for their ratio."""
        allowance = STALL_ALLOWANCE_MS * (self.scenario == STALL)
        return max(0, self.old_mean_ms - allowance), max(0, self.new_mean_ms - allowance)


class MemoryChange(Struct, frozen=True):
    kind: str
    old_bytes: int
    new_bytes: int
    ratio: float
    """Of the highest peaks."""
    by_round: Ratio | None = None
    """Of each round's peaks. A comment from before these were kept has none."""
    could_be_chance: bool = False
    """Whether the scatter between processes would explain the highest peak being higher."""


class BackendChange(Struct, frozen=True):
    label: str
    old_status: str
    new_status: str
    times: list[TimeChange] = []
    memory: list[MemoryChange] = []
    old_fidelity: FidelityFigures = FidelityFigures()
    new_fidelity: FidelityFigures = FidelityFigures()
    lost: list[str] = []
    """Scenarios and kinds of memory that only the old run has."""
    failed_requests: int = 0
    """In the new run."""
    baseline: str | None = None
    """Set if the old side is another backend of the same run."""
    stopped_streaming: bool = False
    audio: AudioChange | None = None
    """None within one run, whose grades say this, and if the runs share no sentence's audio."""
    cached: int = 0
    """New sentences that either side answered from a cache."""

    @property
    def has_fault(self) -> bool:
        grades = (self.new_fidelity.grade, self.audio and self.audio.grade)
        return bool(self.failed_requests) or "broken" in grades


class Changes(Struct, frozen=True):
    weights: str
    model: str
    rounds: int
    backends: list[BackendChange]
    differences: dict[str, tuple[str | None, str | None]]
    warnings: list[str]
    tripped: list[str]
    measures: list[MeasureChange] = []
    capacities: list[CapacityChange] = []
    undecided: list[str] = []
    """Why a gate cannot tell."""


def change_between_runs(
    old: VariantDigest,
    new: VariantDigest | None,
    rounds: _Rounds,
    min_effect: float,
    text_ratios: Sequence[float] = (),
) -> BackendChange:
    """`text_ratios` says how much more text each new round has, if it has other sentences."""
    if new is None or not old.status == new.status == "ok":
        return BackendChange(old.label, old.status, new.status if new else "absent")
    label = old.label if old.label == new.label else f"{old.label} → {new.label}"
    if text_ratios:
        new = _on_as_much_text(old, new, text_ratios)
    found = _change(label, old, new, rounds, min_effect, allowing_for_drift, {})
    return replace(found, audio=audio_change(old, new))


def change_within_run(
    baseline: VariantDigest, variant: VariantDigest, min_effect: float
) -> BackendChange:
    """The intervals are those of the run's own report."""
    rounds = [(index, index) for index in range(len(variant.rounds))]
    typical = {
        scenario: estimate([Cluster(*row) for row in rows], variant.tests)
        for scenario, rows in variant.pairs.items()
        if rows
    }
    found = _change(variant.label, baseline, variant, rounds, min_effect, lambda e: e, typical)
    return replace(found, baseline=baseline.label)


def _change(
    label: str,
    old: VariantDigest,
    new: VariantDigest,
    rounds: _Rounds,
    min_effect: float,
    widen: _Widen,
    typical: Mapping[str, Estimate],
) -> BackendChange:
    rounds = [(i, j) for i, j in rounds if i < len(old.rounds) and j < len(new.rounds)]
    tallies = [(old.rounds[i], new.rounds[j]) for i, j in rounds]
    # Where both lost requests, equal counts could be of different sentences.
    scenarios = () if old.failed_requests and new.failed_requests else (*BASIC, COLD)
    times = (_time_change(s, tallies, min_effect, widen, typical.get(s)) for s in scenarios)
    timed = list(filter(None, times))
    if scenarios:
        heard = (_time_change(s, tallies, min_effect, widen, typical.get(s)) for s in HEARD)
        timed += _worth_telling(list(filter(None, heard)), timed, old.streams or new.streams)
    memory = [
        _memory_change(k, old, new, rounds, min_effect) for k in old.memory if k in new.memory
    ]
    had = {*(name for round_ in old.rounds for name in round_ if name in BASIC), *old.memory}
    lost = had - {time.scenario for time in timed} - new.memory.keys()
    fidelities = (old.fidelity, new.fidelity)
    return BackendChange(
        label,
        "ok",
        "ok",
        timed,
        memory,
        *fidelities,
        sorted(lost),
        new.failed_requests,
        stopped_streaming=old.streams and not new.streams,
        cached=old.cached + new.cached,
    )


def _worth_telling(
    heard: list[TimeChange], others: Sequence[TimeChange], streams: bool
) -> list[TimeChange]:
    """A whole answer never stalls, and is heard after the request's time and its first silence."""
    if streams:
        return heard
    rises = {time.scenario: time.new_mean_ms - time.old_mean_ms for time in (*heard, *others)}
    silence_ms = rises.get(AUDIBLE, 0) - rises.get(NOVEL, 0)
    return [t for t in heard if t.scenario == AUDIBLE and abs(silence_ms) > _LEAST_SILENCE_MS]


def _time_change(
    scenario: str,
    rounds: Sequence[tuple[Mapping[str, Tally], Mapping[str, Tally]]],
    min_effect: float,
    widen: _Widen,
    typical: Estimate | None,
) -> TimeChange | None:
    shared = [
        (old, new)
        for old, new in rounds
        if scenario in old and scenario in new and old[scenario].n == new[scenario].n
    ]
    if not shared:
        return None
    stalls = stalls_in(scenario)
    totals = [(old[scenario].total_ms, new[scenario].total_ms) for old, new in shared]
    total = widen(estimate_of_totals(totals, like=typical))
    smooth_totals = [(_smooth_ms(old, scenario), _smooth_ms(new, scenario)) for old, new in shared]
    smooth = widen(estimate_of_totals(smooth_totals, tests=total.tests))
    count = sum(old[scenario].n for old, _ in shared)
    old_ms, new_ms = map(math.fsum, zip(*totals, strict=True))
    old_stalls, new_stalls = (
        sum(round_[stalls].n for round_ in side if stalls in round_)
        for side in zip(*shared, strict=True)
    )
    has_stalls = bool(old_stalls or new_stalls)
    half_width = (smooth if has_stalls else total).half_width
    return TimeChange(
        scenario,
        old_ms / count,
        new_ms / count,
        None if half_width is None else math.exp(min(700, _DETECTABLE * half_width)),
        old_stalls,
        new_stalls,
        smooth.judged(min_effect) if has_stalls else None,
        **total.judged(min_effect).fields(),
    )


def _memory_change(
    kind: str, old: VariantDigest, new: VariantDigest, rounds: _Rounds, min_effect: float
) -> MemoryChange:
    before, after = old.memory[kind], new.memory[kind]
    peaks = [(old.peaks[i], new.peaks[j]) for i, j in rounds] if old.peaks and new.peaks else []
    logs = [math.log(b[kind] / a[kind]) for a, b in peaks if kind in a and kind in b]
    if len(logs) < 2:
        return MemoryChange(kind, before, after, after / before)
    by_round = estimate([Cluster.of([log]) for log in logs]).judged(min_effect)
    by_round = replace(by_round, verdict=of_a_size(by_round.verdict))
    # A spike in one round widens the interval, and is a higher peak all the same.
    is_real = (by_round.low or 0) > 1 or stands_out(math.log(after / before), sorted(logs)[:-1])
    return MemoryChange(kind, before, after, after / before, by_round, not is_real)


def _on_as_much_text(
    old: VariantDigest, new: VariantDigest, text_ratios: Sequence[float]
) -> VariantDigest:
    """Scale the new times by the power of the text's length that the rounds show, from 0 to 1.

    Each scenario has its own, since a cached answer takes as long whatever its length.
    """
    rounds = [dict(round_) for round_ in new.rounds]
    for scenario in (*BASIC, *HEARD):
        shared = [
            (before, after, math.log(ratio))
            for before, after, ratio in zip(old.rounds, rounds, text_ratios, strict=False)
            if scenario in before and scenario in after
        ]
        if not shared:
            continue
        times = [
            _smooth_ms(after, scenario) / _smooth_ms(before, scenario)
            for before, after, _ in shared
        ]
        power = Line.through(np.array([log for *_, log in shared]), np.log(times), (0, 1)).slope
        for _, after, log in shared:
            for name in after.keys() & {scenario, stalls_in(scenario)}:
                after[name] = Tally(after[name].n, after[name].total_ms * math.exp(-power * log))
    return replace(new, rounds=tuple(rounds))


def _smooth_ms(round_: Mapping[str, Tally], scenario: str) -> float:
    stalls = round_.get(stalls_in(scenario))
    return max(1e-9, round_[scenario].total_ms - (stalls.total_ms if stalls else 0))


def allowing_for_drift(found: Estimate) -> Estimate:
    """Widen the interval, since the two runs were not interleaved.

    Each has a drift that no number of rounds averages out. It is taken to be as large as the
    drift from one round to the next.
    """
    error = found.error and found.error * math.sqrt(found.rounds + 1)
    return Estimate(found.mean, error, found.rounds, least_half_width=_LEAST_DRIFT)
