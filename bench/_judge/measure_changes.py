"""How plugins' measures changed between two runs."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from bench._analysis.measures import judge_change, mean_of
from bench._analysis.stats.ratio import Ratio
from bench._api.measures import Measure
from bench._digest.digest import VariantDigest


class MeasureChange(Struct, frozen=True):
    label: str
    measure: Measure
    old_mean: float
    new_mean: float
    change: Ratio | None


def measure_changes(
    measure: Measure,
    pairs: Sequence[tuple[VariantDigest, VariantDigest | None]],
    rounds: Sequence[tuple[int, int]],
    min_effect: float,
) -> Iterator[MeasureChange]:
    for old, new in pairs:
        before, after = (v.measures.get(measure.key, {}) if v else {} for v in (old, new))
        both = ((before[i], after[j]) for i, j in rounds if i in before and j in after)
        # Sums of unlike counts are of different sentences.
        if shared := [(a, b) for a, b in both if a[0] == b[0]]:
            old_mean, new_mean = map(mean_of, zip(*shared, strict=True))
            change = judge_change(measure, shared, min_effect, is_interleaved=False)
            yield MeasureChange(old.label, measure, old_mean, new_mean, change)
