"""What a backend counted, such as graphs compiled, by when it happened."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from bench._analysis.grouping import ProcessLog, VariantLog
from bench._record.scenarios import COLD, COLD_PARTS, RESTART


class Counts(Struct, frozen=True):
    n: int
    """Starts or requests."""
    totals: dict[str, float]

    def whole_totals(self) -> dict[str, int]:
        return {name: round(total) for name, total in self.totals.items()}


def summarize_counts(log: VariantLog) -> dict[str, Counts]:
    """A backend that counts nothing gets no entries; any other gets its zeros too."""
    found: dict[str, list[dict[str, float]]] = defaultdict(list)
    for process in log.processes:
        for when, counts in _occasions(process):
            found[when].append(counts)
    summary = {when: Counts(len(each), _added(each)) for when, each in found.items()}
    return summary if any(counts.totals for counts in summary.values()) else {}


def _occasions(process: ProcessLog) -> Iterator[tuple[str, dict[str, float]]]:
    at_start = [phase.counts for phase in process.phases]
    at_start += (sample.counts for sample in process.samples if sample.scenario in COLD_PARTS)
    yield COLD if process.is_cold else RESTART, _added(at_start)
    for sample in process.samples:
        if sample.scenario not in COLD_PARTS:
            yield sample.scenario, sample.counts


def _added(each: list[dict[str, float]]) -> dict[str, float]:
    names = dict.fromkeys(name for counts in each for name in counts)
    return {name: sum(counts.get(name, 0) for counts in each) for name in names}
