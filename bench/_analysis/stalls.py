"""Requests that took far longer than their backend usually takes for that much output."""

import math

import numpy as np
from msgspec import Struct

from bench._analysis.grouping import VariantLog
from bench._analysis.stats.line import Line
from bench._record.scenarios import NOVEL

_STALL_FACTOR = 3
_STALL_OVER_SCATTER = 6
"""In median deviations, about four standard ones: the tail of mere noise is no stall."""
_FEWEST_REQUESTS = 6
"""Fewer do not show what is usual."""
_POWERS_OF_LENGTH = (0, 2)


class RequestStalls(Struct, frozen=True):
    """Among a backend's new sentences."""

    n: int
    share_of_time: float
    could_miss_one_in: int
    """A stall that comes once in more requests than this may well be absent from so many."""


def stalled(log: VariantLog, scenario: str) -> dict[tuple[int, str], float]:
    """Return the milliseconds that each stall added, by round and sentence."""
    samples = log.by_scenario.get(scenario, {})
    if len(samples) < _FEWEST_REQUESTS:
        return {}
    ms = np.array([sample.ms for sample in samples.values()])
    lengths = np.log([max(1, sample.output_length) for sample in samples.values()])
    usual = np.exp(Line.through(lengths, np.log(ms), _POWERS_OF_LENGTH).at(lengths))
    scatter = float(np.median(np.abs(np.log(ms / usual))))
    factor, keys = max(_STALL_FACTOR, math.exp(_STALL_OVER_SCATTER * scatter)), list(samples)
    return {keys[i]: float(ms[i] - usual[i]) for i in np.flatnonzero(ms > factor * usual)}


def passing_stalls(log: VariantLog, scenario: str) -> dict[tuple[int, str], float]:
    """Leave out rounds in which every request stalled. That is a slow process, and no accident."""
    added = stalled(log, scenario)
    usual = {key[0] for key in log.by_scenario.get(scenario, {}) if key not in added}
    return {key: ms for key, ms in added.items() if key[0] in usual}


def summarize_stalls(log: VariantLog) -> RequestStalls | None:
    if not (samples := log.by_scenario.get(NOVEL)):
        return None
    added = stalled(log, NOVEL)
    share = math.fsum(added.values()) / math.fsum(sample.ms for sample in samples.values())
    return RequestStalls(len(added), share, missable_rarity(len(samples)))


def missable_rarity(requests: int) -> int:
    """A fault in one request of this many is absent from so many over 5 times in 100."""
    return math.ceil(1 / (1 - math.pow(0.05, 1 / requests)))
