"""What stays the same across a voice's sentences, even if it speaks each differently every time."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from bench._analysis.grouping import VariantLog
from bench._analysis.stats.student import critical_value
from bench._api.output import NOISE_DB, VARIATION_DB, Fidelity
from bench._fidelity.speech import ABSURD_GAIN_DB, SAME_WORDS_DB
from bench._record.events import Recheck
from bench._record.header import SentenceInfo
from bench._record.scenarios import INTERRUPTED

Readings = Iterable[tuple[str, float]]
"""A sentence, and one rendering's value."""

SAME_RENDERING_DB = 1.5
"""Where the rest of two outputs is this near, they are of one voice."""
_SAME_LENGTH = 1.002
_SAME_PACE, _PACE_SCATTER = 0.06, 0.03
_SAME_LEVEL_DB, _LEVEL_SCATTER_DB = 1.0, 0.5
_STANDARD_ERRORS = 4
LEAST_SHARE = 0.8
"""Another rendering of the same words stays well above this share of the length."""
BRIEF_S = 2.0
"""Two draws of speech that is briefer differ more in length."""
_LENGTH_SCATTER = 0.025
_MAD_TO_DEVIATION, _MAD_EFFICIENCY = 1.4826, 0.37
_CHARACTERS_FOR_A_SLIP, _LEAST_CHANCE, _BEYOND_CHANCE = 1500, 0.005, 0.001
"""Two of Piper's draws align badly at one place about once in 3,000 characters."""


def varies(log: VariantLog) -> bool:
    """Whether it speaks a sentence differently each time.

    A few unlike repeats are faults. So is a cache that is always wrong, whose repeats agree.
    """
    again = [VARIATION_DB in s.fidelity.measures for s in log.scores if s.against == "itself"]
    asked_twice = (check for check in log.all(Recheck) if check.scenario == INTERRUPTED)
    again += [(check.distance_db or 0) > SAME_RENDERING_DB for check in asked_twice]
    others = (VARIATION_DB in s.fidelity.measures for s in log.scores if s.against != "itself")
    samples = defaultdict(list)
    for sample in log.samples:
        samples[sample.sentence].append(sample.output_length)
    lengths = (each[1:] if each[2:] else each for each in samples.values() if each[1:])
    uneven = [max(each) > _SAME_LENGTH * min(each) for each in lengths]
    # Records without `itself` have the mark on their other scores.
    return any(others) or sum(again) > len(again) / 3 or sum(uneven) > len(uneven) / 2


def is_really_broken(
    found: Sequence[tuple[str, Fidelity]], sentences: Mapping[str, SentenceInfo]
) -> bool:
    """Two draws may align badly by chance, and long ones often do. A fault shows more often."""

    def chance(sentence: str, measures: Mapping[str, float | None]) -> float:
        is_alike = (measures.get("spectral_distance_db") or math.inf) < SAME_WORDS_DB
        is_alike &= abs(measures.get("gain_db") or 0) < ABSURD_GAIN_DB
        slip = -math.expm1(-sentences[sentence].characters / _CHARACTERS_FOR_A_SLIP)
        return max(_LEAST_CHANCE, slip * (is_alike and NOISE_DB not in measures))

    broken = [(name, each.measures) for name, each in found if each.grade == "broken"]
    chances = {name: chance(name, measures) for name, measures in broken}
    ways = math.comb(len(dict(found)), len(chances))
    return len(broken) > len(found) / 2 and ways * math.prod(chances.values()) < _BEYOND_CHANCE


def durations_of(log: VariantLog) -> Readings:
    drawn_out = {fault.output for fault in log.faults if fault.kind != "cut-off"}
    speech = (h for h in log.outputs if h.outline.speech_s and h not in drawn_out)
    return [(heard.sentence, heard.outline.speech_s) for heard in speech]


def duration_ratio(own: Readings, other: Readings) -> float:
    """Return how long one voice takes to say what another does, or 1 if no difference is shown."""
    logs = ([(name, math.log(max(s, 0.01))) for name, s in side] for side in (own, other))
    return math.exp(_shown_difference(next(logs), next(logs), _SAME_PACE, _PACE_SCATTER))


def odd_lengths(own: Readings, other: Readings) -> dict[str, float]:
    """Return, by sentence, the ratios of length that two varying voices' draws do not explain.

    A limit on a text's length cuts only the few longest, and leaves the usual pace as it was.
    """
    ours, theirs = _by_sentence(own), _by_sentence(other)
    shared = [name for name in ours if name in theirs and min(theirs[name]) > BRIEF_S]
    logs = {n: math.log(statistics.fmean(ours[n]) / statistics.fmean(theirs[n])) for n in shared}
    if not (degrees := int(_MAD_EFFICIENCY * len(logs))):
        return {}
    usual = statistics.median(logs.values())
    scatter = _MAD_TO_DEVIATION * statistics.median(abs(log - usual) for log in logs.values())
    reach = critical_value(degrees, _BEYOND_CHANCE / len(logs)) * max(scatter, _LENGTH_SCATTER)
    limit = max(reach, -math.log(LEAST_SHARE))
    return {name: math.exp(log) for name, log in logs.items() if abs(log - usual) > limit}


def gain_db(own: Readings, other: Readings) -> float:
    return _shown_difference(own, other, _SAME_LEVEL_DB, _LEVEL_SCATTER_DB)


def in_words(duration: float) -> str:
    if duration < 1:
        return f"speaks {1 / duration - 1:.0%} faster"
    return f"speaks {1 - 1 / duration:.0%} slower"


def _shown_difference(own: Readings, other: Readings, least: float, scatter: float) -> float:
    """Return the usual difference by sentence, or 0 if it is small or the draws explain it."""
    ours, theirs = _by_sentence(own), _by_sentence(other)
    if not (shared := [(ours[name], theirs[name]) for name in ours if name in theirs]):
        return 0
    differences = [statistics.fmean(a) - statistics.fmean(b) for a, b in shared]
    repeated = [each for each in (*ours.values(), *theirs.values()) if each[1:]]
    if repeated:
        scatter = max(scatter, math.sqrt(statistics.fmean(map(statistics.variance, repeated))))
    elif differences[1:]:
        scatter = max(scatter, statistics.stdev(differences))
    error = scatter * math.sqrt(sum(1 / len(a) + 1 / len(b) for a, b in shared)) / len(shared)
    usual = statistics.median(differences)
    return usual if abs(usual) > max(least, _STANDARD_ERRORS * error) else 0


def _by_sentence(readings: Readings) -> dict[str, list[float]]:
    found = defaultdict(list)
    for name, value in readings:
        found[name].append(value)
    return found
