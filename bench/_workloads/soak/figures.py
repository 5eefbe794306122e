"""What happened to memory and latency over a soak.

A leak and a cache both grow at first. They are told apart late in the run, where a leak goes on
at the same pace and a cache slows down or stops.
"""

import itertools
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from bench._analysis.grouping import VariantLog, planned_novel
from bench._analysis.memory import MEMORY_KINDS
from bench._analysis.notes import Kind, Note
from bench._analysis.stats.ratio import Estimate, Ratio
from bench._analysis.stats.student import critical_value
from bench._record.header import Header
from bench._record.scenarios import NOVEL
from bench._workloads.standard.figures import Analysis, Figures, Measured

Curve = list[tuple[float, float]]
"""The number of a request, and the median of the readings around it."""
Trend = Literal["steady", "levels-off", "leak", "undecided"]

FEWEST_REQUESTS = 40
_BLOCKS_IN_A_QUARTER = 10
_LEAST_LEAK_BYTES = 512 << 10
_FLAT_SHARE = 0.01
_SAME_PACE = 0.8
_STEP_SHARE = 0.0025
_STEP_OVER_SCATTER = 5
# Two quarters of one process are not interleaved, and machines drift by a few percent.
_LEAST_SLOWDOWN = 0.05


class Growth(Struct, frozen=True):
    verdict: Trend
    reason: str | None
    """Why it is undecided."""
    first_bytes: float
    last_bytes: float
    bytes_per_request: float | None
    """Over the second half, with its 95% interval."""
    low: float | None
    high: float | None
    curve: Curve


class Drift(Ratio, frozen=True):
    """Latency in the last quarter over that in the first. With too few requests it is NaN."""

    early_ms: float
    late_ms: float
    curve: Curve


class SoakFigures(Figures, frozen=True):
    requests: int
    """Those that were answered."""
    seconds: float
    reached_the_count: bool
    memory: dict[str, Growth]
    """`host`, and on a GPU the best figure that there was."""
    latency: Drift


class SoakAnalysis(Analysis):
    expects_new_shapes = False

    def figures(self, of: Measured) -> Figures | None:
        return summarize_soak(of.log, of.header)

    def interruption(self, header: Header, measured: Sequence[VariantLog]) -> Note:
        return Note(Kind.INTERRUPTED, test="soak")


def summarize_soak(log: VariantLog, header: Header) -> SoakFigures | None:
    """A variant that died of its leak still has its curve."""
    samples = list(log.by_scenario.get(NOVEL, {}).values())
    if not samples:
        return None
    readings = {
        kind.name: [getattr(sample.memory, kind.lasting_field or kind.field) for sample in samples]
        for kind in MEMORY_KINDS
        if kind.name
    }
    whole = [kind for kind, values in readings.items() if all(values)]
    best_on_gpu = next((kind for kind in whole if kind != "host"), None)
    failed = sum(miss.scenario == NOVEL for miss in log.misses)
    return SoakFigures(
        requests=len(samples),
        seconds=max(0.0, samples[-1].at_s - samples[0].at_s) + samples[-1].ms / 1000,
        reached_the_count=len(samples) + failed >= planned_novel(header),
        memory={k: judge_growth(readings[k]) for k in whole if k in ("host", best_on_gpu)},
        latency=judge_drift(
            [sample.ms for sample in samples], header.settings.thresholds.min_effect
        ),
    )


def judge_growth(sizes: Sequence[float]) -> Growth:
    curve = _block_medians(sizes)
    first, last = curve[0][1], curve[-1][1]
    if len(sizes) < FEWEST_REQUESTS:
        reason = f"it takes at least {FEWEST_REQUESTS} requests"
        return Growth("undecided", reason, first, last, None, None, None, curve)
    half, quarter = len(sizes) / 2, len(sizes) / 4
    late = _Slope.of(curve[-2 * _BLOCKS_IN_A_QUARTER :])
    third = _Slope.of(curve[-2 * _BLOCKS_IN_A_QUARTER : -_BLOCKS_IN_A_QUARTER])
    fourth = _Slope.of(curve[-_BLOCKS_IN_A_QUARTER:])

    is_growing = late.low * half > _LEAST_LEAK_BYTES
    keeps_pace = min(third.low, fourth.low) > 0 and fourth.value >= _SAME_PACE * third.value
    negligible = max(_LEAST_LEAK_BYTES, _FLAT_SHARE * last)
    was_flat = not is_growing and late.high * half < 2 * negligible
    has_stopped = fourth.high * quarter < negligible and fourth.value < third.value / 4
    verdict: Trend = "undecided"
    if is_growing and keeps_pace:
        verdict = "leak"
    elif fourth.low * quarter < _LEAST_LEAK_BYTES and (was_flat or has_stopped):
        verdict = "levels-off" if last - first > 2 * negligible else "steady"
    why = "it is still growing, but not at an even pace" if is_growing else "it varies too much"
    if verdict in ("levels-off", "steady") and _may_step_again(
        curve, 2 if verdict == "steady" else 1
    ):
        verdict, why = "undecided", "it grew in steps, and has not been level for long enough since"
    undecided = why if verdict == "undecided" else None
    return Growth(verdict, undecided, first, last, late.value, late.low, late.high, curve)


def _may_step_again(curve: Curve, fewest_steps: int) -> bool:
    """Whether the level end could be one more pause between the steps of a leak."""
    requests, sizes = [x for x, _ in curve], [y for _, y in curve]
    scatter = statistics.median(abs(b - a) for a, b in itertools.pairwise(sizes))
    least = max(_LEAST_LEAK_BYTES, _STEP_SHARE * sizes[-1], _STEP_OVER_SCATTER * scatter)
    kept = [min(sizes[index:]) for index in range(len(sizes))]  # What was never given back.
    steps = [requests[i] for i in range(1, len(kept)) if kept[i] - kept[i - 1] > least]
    if len(steps) < fewest_steps:
        return False
    longest_pause = max(b - a for a, b in itertools.pairwise([0, *steps]))
    return requests[-1] - steps[-1] < 2 * longest_pause


def judge_drift(times_ms: Sequence[float], min_effect: float) -> Drift:
    curve, count = _block_medians(times_ms), max(1, len(times_ms) // 4)
    early_ms, late_ms = statistics.median(times_ms[:count]), statistics.median(times_ms[-count:])
    if len(times_ms) < FEWEST_REQUESTS:
        return Drift(early_ms, late_ms, curve, ratio=math.nan)
    # Blocks are the unit, since neighbouring requests are slowed by the same background load.
    logs = [statistics.fmean(map(math.log, block)) for _, block in _blocks(times_ms)]
    early, late = logs[:_BLOCKS_IN_A_QUARTER], logs[-_BLOCKS_IN_A_QUARTER:]
    change = statistics.fmean(late) - statistics.fmean(early)
    error = math.sqrt((statistics.variance(early) + statistics.variance(late)) / len(late))
    found = Estimate.of(change, error, len(late) - 1).judged(max(min_effect, _LEAST_SLOWDOWN))
    return Drift(early_ms, late_ms, curve, **found.fields())


@dataclass(frozen=True)
class _Slope:
    value: float
    low: float
    high: float

    @classmethod
    def of(cls, curve: Curve) -> "_Slope":
        xs, ys = [x for x, _ in curve], [y for _, y in curve]
        slope, intercept = statistics.linear_regression(xs, ys)
        scatter = math.fsum((y - intercept - slope * x) ** 2 for x, y in curve) / (len(curve) - 2)
        error = math.sqrt(scatter / (len(xs) * statistics.pvariance(xs)))
        reach = critical_value(len(curve) - 2) * error
        return cls(slope, slope - reach, slope + reach)


def _blocks(values: Sequence[float]) -> list[tuple[float, Sequence[float]]]:
    """Return runs of equal length, each with the number of its middle request."""
    count = min(len(values), 4 * _BLOCKS_IN_A_QUARTER)
    bounds = [(len(values) * n // count, len(values) * (n + 1) // count) for n in range(count)]
    return [((start + end + 1) / 2, values[start:end]) for start, end in bounds]


def _block_medians(values: Sequence[float]) -> Curve:
    return [(middle, float(statistics.median(block))) for middle, block in _blocks(values)]
