"""Makes a digest small enough for a comment."""

import itertools
import math
import operator
import statistics
from collections.abc import Sequence
from functools import reduce
from typing import TypeVar

from msgspec.structs import replace

from bench._api.cache import fingerprint
from bench._digest.digest import Digest, Tally

_T = TypeVar("_T")


def with_few_sounds(digest: Digest, most: int) -> Digest:
    variants = (
        replace(variant, sounds=dict(itertools.islice(variant.sounds.items(), most)))
        for variant in digest.variants
    )
    return replace(digest, variants=tuple(variants))


def coarsened(digest: Digest, factor: int) -> Digest:
    """Merge every `factor` rounds into one. Ratios stay; intervals rest on fewer units."""

    def blocks(items: Sequence[_T]) -> list[Sequence[_T]]:
        return [items[start : start + factor] for start in range(0, len(items), factor)]

    def merged(rounds: Sequence[dict[str, Tally]]) -> dict[str, Tally]:
        names = dict.fromkeys(name for round_ in rounds for name in round_)
        return {n: reduce(operator.add, (r[n] for r in rounds if n in r)) for n in names}

    def merged_totals(totals: dict[int, tuple[int, float]]) -> dict[int, tuple[int, float]]:
        found: dict[int, tuple[int, float]] = {}
        for place, (count, total) in totals.items():
            earlier = found.get(place // factor, (0, 0.0))
            found[place // factor] = (earlier[0] + count, earlier[1] + total)
        return found

    variants = (
        replace(
            variant,
            measures={key: merged_totals(totals) for key, totals in variant.measures.items()},
            rounds=tuple(map(merged, blocks(variant.rounds))),
            peaks=tuple(
                {kind: max(peaks.get(kind, 0) for peaks in block) for kind in block[0]}
                for block in blocks(variant.peaks)
            ),
            # A merged round flatters a search's winner if any part of it chose that winner.
            chosen_after=math.ceil(variant.chosen_after / factor),
            median_pairs=tuple(round(statistics.fmean(b), 4) for b in blocks(variant.median_pairs)),
            pairs={
                scenario: tuple(tuple(map(sum, zip(*block, strict=True))) for block in blocks(rows))
                for scenario, rows in variant.pairs.items()
            },
        )
        for variant in digest.variants
    )
    rounds = tuple(map(fingerprint, blocks(digest.rounds)))
    characters = tuple(map(sum, blocks(digest.characters)))
    return replace(digest, rounds=rounds, characters=characters, variants=tuple(variants))
