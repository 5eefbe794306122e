"""Notices when a server that outlives the run may have had "new" sentences in a cache."""

from msgspec import Struct

from bench._analysis.comparison import times
from bench._analysis.grouping import VariantLog
from bench._analysis.stalls import stalls_more
from bench._record.scenarios import NOVEL, REPEAT, REVISIT

_MISS_FACTOR = 3
"""A server that takes this much longer the first time than the second has a cache."""
_HIT_FACTOR = 1.5


class CachedAnswers(Struct, frozen=True):
    """Counts among a server's novel requests."""

    sent_before: int
    """By an earlier run on the same machine."""
    as_quick_as_repeats: int
    """Counted only where its other new sentences show that it has a cache."""

    @property
    def count(self) -> int:
        return max(self.sent_before, self.as_quick_as_repeats)


def cached_answers(log: VariantLog) -> CachedAnswers | None:
    if log.info.host.is_started_by_run:
        return None
    novel, again = times(log, NOVEL), times(log, REVISIT) | times(log, REPEAT)
    ratios = [ms / again[key] for key, ms in novel.items() if key in again]
    misses = sum(ratio > _MISS_FACTOR for ratio in ratios)
    # Stalls would strike the second request as often as the first.
    has_cache = stalls_more(misses, sum(ratio < 1 / _MISS_FACTOR for ratio in ratios))
    hits = sum(ratio < _HIT_FACTOR for ratio in ratios) if has_cache else 0
    sent_before = len({name for _, name in novel}.intersection(log.info.sent_before))
    return CachedAnswers(sent_before, hits) if hits or sent_before else None


def cache_warning(log: VariantLog) -> str | None:
    if (found := cached_answers(log)) is None:
        return None
    of_all = f"of the {len(times(log, NOVEL))} new sentences"
    if found.as_quick_as_repeats >= found.sent_before:
        seen = (
            f"`{log.label}` has a cache, and answered {found.count} {of_all} as quickly as "
            "repeats, so its times for them are too low."
        )
    else:
        seen = (
            f"An earlier run sent {found.count} {of_all} to `{log.label}`. If it has a cache, its "
            "times for them are too low."
        )
    return f"{seen} Restart it, or give it other text with a larger --corpus and no --seed."
