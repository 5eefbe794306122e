"""Time as a listener hears it: how soon there is sound, and how long the player then stalls."""

import math

from bench._analysis.grouping import VariantLog
from bench._record.events import Sample
from bench._record.scenarios import AUDIBLE, FED_WAITS, NOVEL

STALL_ALLOWANCE_MS = 100
"""Added to both sides when stalls are compared: there is no ratio to none, and no listener
minds 2 ms against 1."""
ONE_CHUNK_MS = 5
"""Reads of a socket or a pipe that are closer than this are parts of one chunk."""
_LEAST_SPREAD = 0.05


def heard_ms(sample: Sample, measure: str) -> float | None:
    """Return the figure that is compared for `audible`, `stall` or `fed-waits`."""
    if (playback := sample.playback) is None or playback.audible_ms is None:
        return None
    if measure == AUDIBLE:
        return max(playback.audible_ms, 1e-3)
    if measure == FED_WAITS:
        sounding_ms = 1000 * (sample.output_length - (sample.audible or 0)) / sample.output_rate
        return max(playback.end_ms - sounding_ms, 1e-3)
    return playback.stall_ms + STALL_ALLOWANCE_MS


def streams(log: VariantLog) -> bool:
    """Whether its audio came over time. A whole answer also takes several reads."""
    samples = [s for s in log.by_scenario.get(NOVEL, {}).values() if s.audible is not None]
    spread_ms = math.fsum(math.fsum(sample.gaps_ms) for sample in samples)
    total_ms = math.fsum(sample.ms for sample in samples)
    return spread_ms > max(ONE_CHUNK_MS * len(samples), _LEAST_SPREAD * total_ms)
