"""Finds the "new" sentences that a function, program or server answered from a cache."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec import Struct

from bench._record.events import CacheProbe, Process, Sample
from bench._record.header import Header, VariantInfo
from bench._record.record import Record
from bench._record.scenarios import (
    FIRST,
    NOVEL,
    REPEAT,
    RESTART_UNSEEN,
    REVISIT,
    SEEN_SHAPE,
    WARM_UP,
)

_MEANT_TO_BE_NEW = (FIRST, WARM_UP, NOVEL, SEEN_SHAPE, RESTART_UNSEEN)
_PLAIN_GAIN = 2
"""A cache that saves less is too near the noise for a time alone to show that it answered."""
_NEAR_A_HIT = 1 / 3
"""Of the way from a cached answer's time to a new one's."""


class CachedAnswers(Struct, frozen=True):
    """Counts among a variant's novel requests."""

    sent_before: int
    """By an earlier run on the same machine."""
    as_quick_as_repeats: int
    """Those that came from a cache. They are in no figure."""
    shared_with: tuple[str, ...] = ()
    """The variants that have the same cache."""


@dataclass(frozen=True)
class Cached:
    sentences: frozenset[str] = frozenset()
    shared_with: tuple[str, ...] = ()
    was_probed: bool = False


def find_cached(record: Record) -> dict[str, Cached]:
    """Return them by label, for the variants that take text."""
    infos = [info for info in record.header.variants if info.takes_text and not info.model]
    labels = {process.id: process.variant for process in record.all(Process)}
    asked = [(labels[sample.process], sample) for sample in record.all(Sample)] if infos else []
    probes = defaultdict(list)
    for probe in record.all(CacheProbe):
        probes[labels[probe.process], labels.get(probe.source)].append(probe)
    sharing = [{*pair} for pair, found in probes.items() if found[0].is_hit]

    def of(info: VariantInfo) -> Cached:
        label, own = info.label, probes.get((info.label, info.label), [])
        others = tuple(v.label for v in infos if v is not info and {label, v.label} in sharing)
        hits = set(_asked_second(label, others, asked))
        if own and own[-1].is_hit:  # Only a later process shows what outlives the first.
            samples = [sample for asker, sample in asked if asker == label]
            hits.update(_as_quick_as_hits(samples, own[-1], info, record.header))
            # A fed reply's time says little of a cache, so any that was sent before is left out.
            hits.update(set(info.sent_before).intersection(record.header.plan.conversed))
        return Cached(frozenset(hits), others, bool(own))

    return {info.label: of(info) for info in infos}


def _asked_second(
    label: str, others: Sequence[str], asked: Sequence[tuple[str, Sample]]
) -> Iterator[str]:
    first: dict[str, str] = {}
    for asker, sample in asked:
        if asker in (label, *others) and first.setdefault(sample.sentence, asker) != asker == label:
            yield sample.sentence


def _as_quick_as_hits(
    samples: Sequence[Sample], probe: CacheProbe, info: VariantInfo, header: Header
) -> Iterator[str]:
    hit_ms, new_ms = max(probe.again_ms), min(probe.new_ms)
    repeats: Mapping[str, float] = {
        sample.sentence: sample.ms for sample in samples if sample.scenario in (REPEAT, REVISIT)
    }
    known = {*info.sent_before, *header.plan.reserved}
    for sample in samples:
        share = min(1, header.sentences[sample.sentence].characters / probe.characters)
        extra_ms = sample.ms - repeats.get(sample.sentence, hit_ms)
        is_suspect = sample.sentence in known or new_ms > _PLAIN_GAIN * hit_ms
        is_quick = extra_ms < _NEAR_A_HIT * share * (new_ms - hit_ms)
        if sample.scenario in _MEANT_TO_BE_NEW and is_suspect and is_quick:
            yield sample.sentence
