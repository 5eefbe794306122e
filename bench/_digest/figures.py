"""A comment's data in the shape of a record's JSON report."""

import statistics
from typing import Any

from msgspec import to_builtins
from msgspec.structs import asdict, replace

from bench._analysis.latency import Latency, Start
from bench._analysis.memory import MEMORY_KINDS, MemoryUse
from bench._digest.digest import Tally, VariantDigest
from bench._record.scenarios import BASIC, COLD, SEEN_SHAPE

_ONLY_SUMS = "a comment holds only sums, over the sentences that every backend spoke"


def backend_figures(variant: VariantDigest) -> dict[str, Any]:
    peaks = {kind.key: variant.memory.get(kind.name) for kind in MEMORY_KINDS if kind.name}
    reasons = {key: "the comment does not hold it" for key, peak in peaks.items() if not peak}
    return {
        **to_builtins(replace(variant, sounds={})),
        COLD: _start(variant.tallies(COLD)),
        **{scenario: _latency(variant, scenario) for scenario in (*BASIC, SEEN_SHAPE)},
        "memory": asdict(MemoryUse()) | peaks | {"reasons": reasons},
    }


def _latency(variant: VariantDigest, scenario: str) -> Latency:
    n, mean = sum(tally.n for tally in variant.tallies(scenario)), variant.mean_ms(scenario)
    return Latency(n, mean_ms=mean, reason=_ONLY_SUMS if n else "it was not measured")


def _start(tallies: list[Tally]) -> Start:
    n = sum(tally.n for tally in tallies)
    has_each = 0 < n == len(tallies)  # Rounds that were merged to fit the comment have no median.
    median = statistics.median(tally.total_ms for tally in tallies) if has_each else None
    return Start(n, total_ms=median, reason=_ONLY_SUMS if n else "it was not measured")
