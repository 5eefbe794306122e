"""How one backend differs from another, or from itself in an earlier run.

As JSON, `Changes` is `bench compare --format json`.
"""

import math
from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from bench._analysis.fidelity import FidelityFigures
from bench._analysis.stats.line import Line
from bench._analysis.stats.ratio import (
    Cluster,
    Ratio,
    estimate,
    of_a_size,
    stands_out,
)
from bench._digest.digest import Tally, VariantDigest, stalls_in
from bench._judge.audio_change import AudioChange, audio_change
from bench._judge.bars import bars
from bench._judge.capacity import CapacityChange
from bench._judge.comparison import Pair, TimeChange, smooth_ms
from bench._judge.measure_changes import MeasureChange
from bench._judge.traffic import Traffic
from bench._record.scenarios import BASIC, COLD, HEARD, IN_CONVERSATION, NOVEL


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
    stalls_more: bool = False
    new_bars: dict[str, str] = {}
    """By kind, why the new side may not win, where the old side gives it no excuse."""
    together: TimeChange | None = None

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
    rounds: Sequence[tuple[int, int]],
    min_effect: float,
    text_ratios: Sequence[float] = (),
) -> BackendChange:
    """`text_ratios` says how much more text each new round has, if it has other sentences."""
    if new is None or not old.status == new.status == "ok":
        return BackendChange(old.label, old.status, new.status if new else "absent")
    label = old.label if old.label == new.label else f"{old.label} → {new.label}"
    if text_ratios:
        new = _on_as_much_text(old, new, text_ratios)
    places = [(i, j) for i, j in rounds if i < len(old.rounds) and j < len(new.rounds)]
    # Where both lost requests, equal counts could be of different sentences.
    places *= not (old.failed_requests and new.failed_requests)
    found = backend_change(label, Pair(old, new, places, min_effect, is_interleaved=False))
    return replace(found, audio=audio_change(old, new))


def backend_change(label: str, pair: Pair) -> BackendChange:
    old, new = pair.old, pair.new
    timed = [*filter(None, map(pair.time, (*BASIC, COLD, *IN_CONVERSATION))), *pair.heard]
    had = {*(name for round_ in old.rounds for name in round_ if name in BASIC), *old.memory}
    return BackendChange(
        label,
        "ok",
        "ok",
        timed,
        [_memory_change(kind, pair) for kind in old.memory if kind in new.memory],
        old.fidelity,
        new.fidelity,
        sorted(had - {time.scenario for time in timed} - new.memory.keys()),
        new.failed_requests,
        baseline=old.label if pair.is_interleaved else None,
        stopped_streaming=old.streams and not new.streams,
        cached=old.cached + new.cached,
        stalls_more=pair.stalling == "slower",
        new_bars=_new_bars(pair),
        together=pair.together,
    )


def _new_bars(pair: Pair) -> dict[str, str]:
    """The old side's faults excuse the same or lesser ones in its audio, and nothing else."""
    old = {bar.kind for bar in bars(pair.old, Traffic())}
    is_excuse = old & {"differs", "broken"} and not pair.old.fidelity.is_mutual
    excused = {"differs"} if is_excuse else set()
    excused |= set() if pair.is_interleaved else old - {"failed"}
    return {bar.kind: bar.why for bar in bars(pair.new, Traffic()) if bar.kind not in excused}


def _memory_change(kind: str, pair: Pair) -> MemoryChange:
    old, new, rounds, min_effect = pair.old, pair.new, pair.places, pair.min_effect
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
    rounds, text_ratios = [dict(round_) for round_ in new.rounds], list(text_ratios)
    for place, (before, after) in enumerate(zip(old.rounds, rounds, strict=False)):
        if (scale := before[NOVEL].n / after[NOVEL].n) != 1:  # As if it had as many sentences.
            text_ratios[place] *= scale
            for name, tally in after.items():
                if name != COLD:
                    after[name] = Tally(max(1, round(tally.n * scale)), tally.total_ms * scale)
    for scenario in (*BASIC, *HEARD):
        shared = [
            (before, after, math.log(ratio))
            for before, after, ratio in zip(old.rounds, rounds, text_ratios, strict=False)
            if scenario in before and scenario in after
        ]
        if not shared:
            continue
        times = [
            smooth_ms(after, scenario) / smooth_ms(before, scenario) for before, after, _ in shared
        ]
        power = Line.through(np.array([log for *_, log in shared]), np.log(times), (0, 1)).slope
        for _, after, log in shared:
            for name in after.keys() & {scenario, stalls_in(scenario)}:
                after[name] = Tally(after[name].n, after[name].total_ms * math.exp(-power * log))
    return replace(new, rounds=tuple(rounds))
