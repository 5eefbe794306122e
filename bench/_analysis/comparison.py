"""Holds each variant against the baseline, sentence by sentence."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from bench._analysis.grouping import VariantLog
from bench._analysis.stats.ratio import MOST_ROUNDS, Cluster, Estimate, Ratio, estimate
from bench._api.output import Grade
from bench._record.scenarios import COLD, COMPARED


class Comparison(Ratio, frozen=True):
    """The backend's time over the baseline's."""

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

    def graded(self, grade: Grade | None, failed_requests: int = 0) -> "Comparison":
        caveats = {"broken": "broken output", "differs": "output differs"}
        failures = f"{failed_requests} failed" if failed_requests else None
        return replace(self, caveat=caveats.get(grade or "", failures))


def compare(baseline: VariantLog, backend: VariantLog, min_effect: float) -> Iterator[Comparison]:
    for scenario in COMPARED:
        if clusters := paired(times(baseline, scenario), times(backend, scenario)):
            yield judge_pairs(baseline.label, backend.label, scenario, clusters, min_effect)


def judge_pairs(
    baseline: str, backend: str, scenario: str, clusters: Sequence[Cluster], min_effect: float
) -> Comparison:
    found = estimate(clusters)
    verdict = found.verdict(min_effect)
    needed = found.rounds_needed(min_effect) if verdict == "undecided" else None
    return Comparison(
        baseline=baseline,
        backend=backend,
        scenario=scenario,
        **found.judged(min_effect).fields(),
        pairs=sum(cluster.pairs for cluster in clusters),
        rounds=found.rounds,
        rounds_needed=needed,
        needs=_needs(found, needed) if verdict == "undecided" else None,
    )


def times(log: VariantLog, scenario: str) -> dict[tuple[int, str], float]:
    """Return milliseconds by round and sentence."""
    if scenario == COLD:
        return {(index, ""): sum(parts.values()) for index, parts in log.cold_starts().items()}
    return {key: sample.ms for key, sample in log.by_scenario.get(scenario, {}).items()}


def paired(
    below: Mapping[tuple[int, str], float], above: Mapping[tuple[int, str], float]
) -> list[Cluster]:
    rounds: dict[int, list[float]] = defaultdict(list)
    for key, ms in above.items():
        if key in below:
            rounds[key[0]].append(math.log(ms / below[key]))
    return [Cluster.of(logs) for logs in rounds.values()]


def _needs(found: Estimate, rounds: int | None) -> str:
    if found.error is None:
        return "one round gives no interval; use --processes 4 or more"
    if rounds is None and found.rounds < 4:
        return "so few rounds say little of how many it would take; try --processes 8"
    if rounds is None:
        return f"even {MOST_ROUNDS} rounds may not do; add --sentences or widen --min-effect"
    return f"about {rounds} rounds should decide it (--processes {rounds})"
