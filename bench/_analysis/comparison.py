"""Holds each variant against its baseline, sentence by sentence."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol, TypeVar

from msgspec.structs import replace

from bench._analysis.grouping import VariantLog
from bench._analysis.heard import heard_ms
from bench._analysis.memory import peaks_by_round
from bench._analysis.stats.ratio import (
    MOST_ROUNDS,
    Cluster,
    Estimate,
    Ratio,
    Verdict,
    estimate,
    estimate_of_totals,
    of_a_size,
)
from bench._api.output import Grade
from bench._record.scenarios import COLD, COMPARED, HEARD, NOVEL, REPEAT, REVISIT

Times = Mapping[tuple[int, str], float]
"""Milliseconds by round and sentence."""
_Peaks = Mapping[str, int]


class _Labelled(Protocol):
    @property
    def label(self) -> str: ...
    @property
    def commit(self) -> str: ...
    @property
    def baseline(self) -> str | None: ...


_Variant = TypeVar("_Variant", bound=_Labelled)


class Comparison(Ratio, frozen=True):
    """The backend's time or peak memory over the baseline's. `ratio` is a geometric mean."""

    baseline: str
    backend: str
    scenario: str
    pairs: int
    rounds: int
    rounds_needed: int | None = None
    needs: str | None = None
    """What it would take to turn `undecided` into a verdict."""
    caveat: str | None = None
    """Set when its audio or its failures keep it from winning, whatever the verdict on its time."""
    mean_ratio: float | None = None
    """Total time over the baseline's, in which a long or stalled request weighs what it costs."""
    mean_low: float | None = None
    mean_high: float | None = None
    mean_verdict: Verdict = "undecided"

    @property
    def total(self) -> Ratio | None:
        if self.mean_ratio is None:
            return None
        low, high, verdict = self.mean_low, self.mean_high, self.mean_verdict
        return Ratio(ratio=self.mean_ratio, low=low, high=high, verdict=verdict)

    def graded(self, grade: Grade | None, failed_requests: int = 0) -> "Comparison":
        caveats = {"broken": "broken output", "differs": "output differs"}
        failures = f"{failed_requests} failed" if failed_requests else None
        return replace(self, caveat=caveats.get(grade or "", failures))


def with_baselines(
    measured: Sequence[_Variant], chosen: str | None = None
) -> list[tuple[_Variant, _Variant]]:
    """Pair each variant that has a baseline with it, the baseline first.

    That is the `chosen` variant or else the first, but a new revision has only its old one.
    """
    by_label = {variant.label: variant for variant in measured}
    pairs = []
    for variant in measured:
        label = chosen or (variant.baseline if variant.commit else measured[0].label)
        if label in by_label and label != variant.label:
            pairs.append((by_label[label], variant))
    return pairs


def compare(
    baseline: VariantLog,
    backend: VariantLog,
    min_effect: float,
    scenarios: Sequence[str] = COMPARED,
) -> Iterator[Comparison]:
    tests = max(baseline.tests, backend.tests)
    for scenario in scenarios:
        below, above = times(baseline, scenario), backend.fair(times(backend, scenario))
        if clusters := paired(below, above):
            labels, totals = (baseline.label, backend.label), _totals(below, above)
            yield judge_pairs(*labels, scenario, clusters, min_effect, totals, tests)


def compare_heard(
    baseline: VariantLog, backend: VariantLog, min_effect: float
) -> Iterator[Comparison]:
    return compare(baseline, backend, min_effect, HEARD)


def compare_memory(
    baseline: VariantLog, backend: VariantLog, min_effect: float
) -> Iterator[Comparison]:
    below, above = peaks_by_round(baseline), peaks_by_round(backend)
    rounds = [(below[index], peaks) for index, peaks in above.items() if index in below]
    tests = max(baseline.tests, backend.tests)
    return judge_peaks(baseline.label, backend.label, rounds, min_effect, tests)


def judge_peaks(
    baseline: str,
    backend: str,
    rounds: Sequence[tuple[_Peaks, _Peaks]],
    min_effect: float,
    tests: float,
) -> Iterator[Comparison]:
    """Compare each kind of memory, given the baseline's and the backend's peaks in each round."""
    for kind in dict.fromkeys(kind for _, above in rounds for kind in above):
        if peaks := [(a[kind], b[kind]) for a, b in rounds if kind in a and kind in b]:
            clusters = [Cluster.of([math.log(above / below)]) for below, above in peaks]
            found = judge_pairs(
                baseline, backend, f"{kind} memory", clusters, min_effect, peaks, tests
            )
            yield replace(
                found, verdict=of_a_size(found.verdict), mean_verdict=of_a_size(found.mean_verdict)
            )


def judge_pairs(
    baseline: str,
    backend: str,
    scenario: str,
    clusters: Sequence[Cluster],
    min_effect: float,
    totals: Sequence[tuple[float, float]] = (),
    tests: float = 1,
) -> Comparison:
    """`totals` holds each round's total for the baseline and for the backend."""
    found = estimate(clusters, tests)
    verdict = found.verdict(min_effect)
    needed = found.rounds_needed(min_effect) if verdict == "undecided" else None
    total = estimate_of_totals(totals, like=found).judged(min_effect).fields() if totals else {}
    return Comparison(
        baseline=baseline,
        backend=backend,
        scenario=scenario,
        **found.judged(min_effect).fields(),
        pairs=sum(cluster.pairs for cluster in clusters),
        rounds=found.rounds,
        rounds_needed=needed,
        needs=_needs(found, needed) if verdict == "undecided" else None,
        **{f"mean_{name}": value for name, value in total.items()},
    )


def estimates(below: Times, above: Times, tests: float = 1) -> tuple[Estimate, Estimate]:
    """Return the ratio of the typical pair, and that of the totals."""
    typical = estimate(paired(below, above), tests)
    return typical, estimate_of_totals(_totals(below, above), like=typical)


def agreed(below: Times, above: Times, tests: float, min_effect: float) -> Verdict:
    """Return the verdict that the typical pair and the totals share, if they do."""
    if below.keys().isdisjoint(above):
        return "undecided"
    typical, total = (found.verdict(min_effect) for found in estimates(below, above, tests))
    return typical if typical == total else "undecided"


def times(log: VariantLog, scenario: str) -> dict[tuple[int, str], float]:
    """Return milliseconds by round and sentence."""
    if scenario == COLD:
        return {(index, ""): sum(parts.values()) for index, parts in log.cold_starts().items()}
    if scenario in HEARD:
        novel = log.by_scenario.get(NOVEL, {})
        return {key: ms for key, sample in novel.items() if (ms := heard_ms(sample, scenario))}
    return {key: sample.ms for key, sample in log.by_scenario.get(scenario, {}).items()}


def repeat_scenario(log: VariantLog) -> str:
    """Return what stands for repeated text: immediate repeats, or else later ones."""
    return REPEAT if times(log, REPEAT) else REVISIT


def paired(below: Times, above: Times) -> list[Cluster]:
    return [Cluster.of([math.log(b / a) for a, b in pairs]) for pairs in _by_round(below, above)]


def _totals(below: Times, above: Times) -> list[tuple[float, float]]:
    return [
        (math.fsum(a for a, _ in pairs), math.fsum(b for _, b in pairs))
        for pairs in _by_round(below, above)
    ]


def _by_round(below: Times, above: Times) -> list[list[tuple[float, float]]]:
    rounds: dict[int, list[tuple[float, float]]] = defaultdict(list)
    for key, ms in above.items():
        if key in below:
            rounds[key[0]].append((below[key], ms))
    return list(rounds.values())


def _needs(found: Estimate, rounds: int | None) -> str:
    if found.error is None:
        return "one round gives no interval; use --processes 4 or more"
    if rounds is None and found.rounds < 4:
        return "so few rounds say little of how many it would take; try --processes 8"
    if rounds is None:
        return f"even {MOST_ROUNDS} rounds may not do; add --sentences or widen --min-effect"
    return f"about {rounds} rounds should decide it (--processes {rounds})"
