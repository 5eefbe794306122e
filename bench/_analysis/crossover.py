"""The length of sentence at which the faster of two variants becomes the slower."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from bench._analysis.grouping import VariantLog
from bench._analysis.stalls import stalled
from bench._analysis.stats.line import Line
from bench._analysis.stats.ratio import DIFFERENT, Verdict, estimate_of_totals
from bench._record.header import Header
from bench._record.scenarios import NOVEL


class Crossover(Struct, frozen=True):
    characters: float
    below: Verdict
    """The rival's on shorter sentences. On longer ones it has the opposite."""


def find_crossover(
    header: Header, baseline: VariantLog, rival: VariantLog, min_effect: float
) -> Crossover | None:
    """A line through the differences proposes a length. Each side of it must then bear it out."""
    below, above = baseline.by_scenario[NOVEL], rival.by_scenario[NOVEL]
    stalls = stalled(baseline, NOVEL) | stalled(rival, NOVEL)
    lengths = {
        key: header.sentences[sample.sentence].characters
        for key, sample in above.items()
        if key in below and key not in stalls
    }
    gaps = np.array([above[key].ms - below[key].ms for key in lengths])
    if not lengths or not (line := Line.through(np.array([*lengths.values()], float), gaps)).slope:
        return None
    at = -line.intercept / line.slope

    def verdict(keys: Sequence[tuple[int, str]]) -> Verdict:
        totals: dict[int, tuple[float, float]] = defaultdict(lambda: (0, 0))
        for key in keys:
            totals[key[0]] = (totals[key[0]][0] + below[key].ms, totals[key[0]][1] + above[key].ms)
        alpha = min(baseline.alpha, rival.alpha)
        found = estimate_of_totals([*totals.values()], alpha) if keys else None
        return found.verdict(min_effect) if found else "undecided"

    shorter = verdict([key for key, length in lengths.items() if length < at])
    longer = verdict([key for key, length in lengths.items() if length >= at])
    return Crossover(at, shorter) if {shorter, longer} == set(DIFFERENT) else None
