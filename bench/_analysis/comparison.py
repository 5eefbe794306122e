"""Pairs each variant with its baseline, and their times sentence by sentence."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Protocol, TypeVar

from bench._analysis.grouping import VariantLog
from bench._analysis.heard import heard_ms
from bench._analysis.stats.ratio import Cluster
from bench._record.scenarios import BY_EAR, COLD

Times = Mapping[tuple[int, str], float]
"""Milliseconds by round and sentence."""


class _Labelled(Protocol):
    @property
    def label(self) -> str: ...
    @property
    def commit(self) -> str: ...
    @property
    def baseline(self) -> str | None: ...


_Variant = TypeVar("_Variant", bound=_Labelled)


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


def times(log: VariantLog, scenario: str) -> dict[tuple[int, str], float]:
    """Return milliseconds by round and sentence."""
    if scenario == COLD:
        return {(index, ""): sum(parts.values()) for index, parts in log.cold_starts().items()}
    if scenario in BY_EAR:
        samples, measure = log.by_scenario.get(BY_EAR[scenario][0], {}), BY_EAR[scenario][1]
        return {key: ms for key, sample in samples.items() if (ms := heard_ms(sample, measure))}
    return {key: sample.ms for key, sample in log.by_scenario.get(scenario, {}).items()}


def paired(below: Times, above: Times) -> list[Cluster]:
    return [Cluster.of([math.log(b / a) for a, b in pairs]) for pairs in by_round(below, above)]


def by_round(below: Times, above: Times) -> list[list[tuple[float, float]]]:
    rounds: dict[int, list[tuple[float, float]]] = defaultdict(list)
    for key, ms in above.items():
        if key in below:
            rounds[key[0]].append((below[key], ms))
    return list(rounds.values())
