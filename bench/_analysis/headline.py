"""What a run can claim: which rival did best against a baseline, and what qualifies that.

A run makes many comparisons, and one in twenty misses. So the main claim allows for the rivals
that it was picked from, and whatever is said beside it must pass a stricter test.
"""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from msgspec import Struct

from bench._analysis.comparison import Comparison, Times, agreed, estimates, repeat_scenario, times
from bench._analysis.grouping import VariantLog
from bench._analysis.heard import streams
from bench._analysis.stalls import stalled, stalls_more
from bench._analysis.stats.line import Line
from bench._analysis.stats.ratio import DIFFERENT, Verdict
from bench._record.header import Header
from bench._record.scenarios import BASIC, COLD, HEARD, NOVEL

ASIDE = 10
"""An aside is tested as if it were one of this many, at 99.5%."""


class Crossover(Struct, frozen=True):
    characters: float
    below: Verdict
    """The rival's on shorter sentences. On longer ones it has the opposite."""


class Outweighed(Struct, frozen=True):
    """Stalls turn the total of all requests, new and repeated, against the usual new sentence."""

    usual: Verdict
    ratio: float
    stalls: int
    """Of the side that is usually faster."""
    requests: int


class Headline(Struct, frozen=True):
    baseline: str
    backend: str
    rivals: int
    """How many it was picked from."""
    verdict: Verdict
    """On new sentences: that of the typical request and of the total, if they have the same."""
    usual: Verdict | None
    """Without the stalls. Set only where the total tells another story."""
    total: Verdict
    outweighed: Outweighed | None
    crossover: Crossover | None
    repeat: Verdict
    repaid_after: float | None
    """How many new sentences it takes the faster of the two to make up for a slower start."""

    @property
    def names_a_winner(self) -> bool:
        total = self.total if self.usual else self.verdict
        return bool(
            self.crossover or self.outweighed or {total, self.usual, self.repeat} & set(DIFFERENT)
        )


class HeardHeadline(Struct, frozen=True):
    """Where a backend streams, how a rival sounds to a listener against a baseline."""

    baseline: str
    backend: str
    audible: Verdict
    stall: Verdict


def heard_headlines(
    logs: Mapping[str, VariantLog],
    comparisons: Sequence[Comparison],
    by_time: Sequence[Headline],
    min_effect: float,
) -> list[HeardHeadline]:
    """Return the differences that a listener is shown to hear, for the best rival by ear and
    the best by time. The quickest to finish may be the last to be heard."""
    waits: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for c in comparisons:
        if c.scenario in HEARD and c.caveat is None:
            waits[c.baseline][c.backend] += statistics.fmean(
                times(logs[c.backend], c.scenario).values()
            )
    tests, found = len(HEARD) * sum(map(len, waits.values())), []
    named = [(baseline, min(rivals, key=rivals.__getitem__)) for baseline, rivals in waits.items()]
    named += [(h.baseline, h.backend) for h in by_time if h.backend in waits[h.baseline]]
    for baseline, rival in dict.fromkeys(named):
        pair = (logs[baseline], logs[rival])
        looks = max(log.tests for log in pair)
        audible, stall = (
            agreed(times(pair[0], name), times(pair[1], name), tests * looks, min_effect)
            for name in HEARD
        )
        if any(map(streams, pair)) and {audible, stall} & set(DIFFERENT):
            found.append(HeardHeadline(baseline, rival, audible, stall))
    return found


def headlines(
    header: Header,
    logs: Mapping[str, VariantLog],
    comparisons: Sequence[Comparison],
    min_effect: float,
) -> list[Headline]:
    """Return one for each baseline that has a rival with the right output."""
    novel = [c for c in comparisons if c.scenario == NOVEL and c.caveat is None]
    found = []
    for baseline in dict.fromkeys(c.baseline for c in novel):
        rivals = (c for c in novel if c.baseline == baseline)
        best = min(rivals, key=lambda c: (c.mean_verdict != "faster", c.mean_ratio))
        found.append(_headline(header, logs[baseline], logs[best.backend], len(novel), min_effect))
    return found


def _headline(
    header: Header, baseline: VariantLog, rival: VariantLog, rivals: int, min_effect: float
) -> Headline:
    looks = max(baseline.tests, rival.tests)
    aside = ASIDE * rivals * looks

    def verdict_on(scenario: str, tests: float) -> Verdict:
        return agreed(times(baseline, scenario), times(rival, scenario), tests * looks, min_effect)

    below, above = times(baseline, NOVEL), times(rival, NOVEL)
    # If even the best is slower, all are, and picking it flatters nothing.
    tests = 1 if verdict_on(NOVEL, 1) == "slower" else rivals
    verdict = verdict_on(NOVEL, tests)
    stalls = stalled(baseline, NOVEL) | stalled(rival, NOVEL)
    smooth = {key: ms for key, ms in above.items() if key in below and key not in stalls} or above
    total = estimates(below, above, tests * looks)[1].verdict(min_effect)
    typical = estimates(below, smooth, aside)[0].verdict(min_effect)
    starts_otherwise = {verdict, verdict_on(COLD, 1)} == set(DIFFERENT)
    characters = {
        key: header.sentences[rival.by_scenario[NOVEL][key].sentence].characters for key in smooth
    }
    return Headline(
        baseline=baseline.label,
        backend=rival.label,
        rivals=rivals,
        verdict=verdict,
        usual=_usual(below, above, smooth, aside, min_effect) if verdict == "undecided" else None,
        total=total,
        outweighed=_outweighed(baseline, rival, typical, aside, min_effect),
        crossover=_crossover(below, smooth, characters, looks, min_effect),
        repeat=verdict_on(repeat_scenario(rival), max(1, ASIDE / looks)),
        repaid_after=-_mean_gap(baseline, rival, COLD) / _mean_gap(baseline, rival, NOVEL)
        if starts_otherwise
        else None,
    )


def _usual(
    below: Times, above: Times, smooth: Times, tests: float, min_effect: float
) -> Verdict | None:
    """Return the verdict on the `smooth` pairs, if the total of all pairs is clearly apart."""
    usual, total = estimates(below, smooth, tests)[0], estimates(below, above, tests)[1]
    gap = abs(total.mean - usual.mean) - math.log1p(min_effect)
    is_apart = usual.half_width is not None and gap > usual.half_width
    verdict = usual.verdict(min_effect)
    return verdict if is_apart and verdict != total.verdict(min_effect) else None


def _outweighed(
    baseline: VariantLog, rival: VariantLog, usual: Verdict, tests: float, min_effect: float
) -> Outweighed | None:
    """A run's few stalls fall on new sentences or on repeats by luck, so all of them count."""
    if usual not in DIFFERENT:
        return None
    below, above = (_pooled(times, log) for log in (baseline, rival))
    own, other = (_pooled(stalled, log) for log in (rival, baseline))
    smooth = {key: ms for key, ms in above.items() if key not in own and key not in other}
    stalls, fewer = (len(own), len(other)) if usual == "faster" else (len(other), len(own))
    total = estimates(below, above, max(baseline.tests, rival.tests))[1]
    if (
        stalls_more(stalls, fewer)
        and agreed(below, smooth, tests, min_effect) == usual
        and {usual, total.verdict(min_effect)} == set(DIFFERENT)
    ):
        return Outweighed(usual, total.ratio, stalls, len(above if usual == "faster" else below))
    return None


def _pooled(read: Callable[[VariantLog, str], Times], log: VariantLog) -> Times:
    return {
        (index, f"{scenario} {name}"): ms
        for scenario in BASIC
        for (index, name), ms in read(log, scenario).items()
    }


def _mean_gap(baseline: VariantLog, rival: VariantLog, scenario: str) -> float:
    below, above = times(baseline, scenario), times(rival, scenario)
    return float(np.mean([ms - below[key] for key, ms in above.items() if key in below]))


def _crossover(
    below: Times,
    above: Times,
    characters: Mapping[tuple[int, str], int],
    tests: float,
    min_effect: float,
) -> Crossover | None:
    """A line through the differences proposes a length. Each side of it must then bear it out."""
    keys = [key for key in above if key in below]
    lengths = np.array([characters[key] for key in keys], dtype=float)
    line = Line.through(lengths, np.array([above[key] - below[key] for key in keys]))
    if not line.slope:
        return None
    at = -line.intercept / line.slope
    shorter = {key: above[key] for key in keys if characters[key] < at}
    longer = {key: above[key] for key in keys if characters[key] >= at}
    sides = [agreed(below, side, tests, min_effect) for side in (shorter, longer)]
    return Crossover(at, sides[0]) if set(sides) == set(DIFFERENT) else None
