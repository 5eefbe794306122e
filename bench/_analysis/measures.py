"""Plugins' measures: their means over new sentences, and how those differ between variants."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from bench._analysis.comparison import with_baselines
from bench._analysis.grouping import VariantLog
from bench._analysis.stats.error_rate import ALPHA
from bench._analysis.stats.ratio import Ratio, Verdict, estimate_of_totals
from bench._analysis.stats.student import critical_value
from bench._api.measures import Measure
from bench._record.events import NoReadings, Readings
from bench._record.header import Header
from bench._record.scenarios import NOVEL

Totals = Mapping[int, tuple[int, float]]
"""By round, how many readings there were, and their sum."""

_VERDICTS: dict[str, dict[Verdict, Verdict]] = {
    "lower": {"faster": "better", "slower": "worse"},
    "higher": {"faster": "worse", "slower": "better"},
}


class Difference(Struct, frozen=True):
    """Paired by sentence, with its 95% interval if there were two."""

    mean: float
    low: float | None = None
    high: float | None = None

    @property
    def is_shown(self) -> bool:
        return (self.low or 0) * (self.high or 0) > 0


class MeasureFigures(Struct, frozen=True):
    n: int = 0
    mean: float | None = None
    change: Ratio | None = None
    """Its total over the baseline's. None unless both are positive."""
    reason: str | None = None
    """Why readings are missing."""
    difference: Difference | None = None
    """For a predicted quality, its mean less the baseline's."""
    is_best: bool = False
    """Whether its predicted quality is shown to be better than every other variant's."""


def summarize_measures(
    header: Header, measured: Sequence[VariantLog], min_effect: float, chosen: str | None = None
) -> dict[str, dict[str, MeasureFigures]]:
    """Return the figures by label and key."""
    baselines = {log.label: below.label for below, log in with_baselines(measured, chosen)}
    found: dict[str, dict[str, MeasureFigures]] = defaultdict(dict)
    for measure in header.measures:
        totals = measure_totals(measure.key, measured)
        for log in measured:
            below = totals[baselines[log.label]] if log.label in baselines else {}
            figures = figures_of(measure, totals[log.label], below, min_effect)
            failures = (e for e in log.readings if isinstance(e, NoReadings))
            reason = next((e.reason for e in failures if measure.key in e.keys), figures.reason)
            found[log.label][measure.key] = figures = replace(figures, reason=reason)
            if measure.tolerance:
                apart = {o.label: difference(measure.key, log, o) for o in measured if o is not log}
                leads = [d.is_shown and d.mean * measure.sign > 0 for d in apart.values() if d]
                found[log.label][measure.key] = replace(
                    figures,
                    change=None,
                    difference=apart.get(baselines.get(log.label, "")),
                    is_best=bool(leads) and all(leads),
                )
    return found


def difference(key: str, log: VariantLog, other: VariantLog) -> Difference | None:
    own, theirs = _values(log, key), _values(other, key)
    pairs = [value - theirs[place] for place, value in own.items() if place in theirs]
    if len(pairs) < 2:
        return Difference(pairs[0]) if pairs else None
    mean, error = statistics.fmean(pairs), statistics.stdev(pairs) / math.sqrt(len(pairs))
    reach = critical_value(len(pairs) - 1, ALPHA) * error
    return Difference(mean, mean - reach, mean + reach)


def loses_score(header: Header, log: VariantLog, logs: Sequence[VariantLog]) -> bool:
    """One that lacks a score which its baseline has is not shown to keep it."""
    baseline = next(each for each in logs if each.label == header.baseline_of(log.label))
    for measure in (m for m in header.measures if m.tolerance and _values(baseline, m.key)):
        found, sign = difference(measure.key, log, baseline), measure.sign
        if not found or sign * found.mean < -(measure.tolerance or 0):
            return True
    return False


def scored_values(log: VariantLog) -> dict[str, dict[str, float | None]]:
    """Return what scorers made of each novel sentence."""
    found: dict[str, dict[str, float | None]] = defaultdict(dict)
    for score in log.scores:
        if (score.against, score.scenario) == ("reference", NOVEL):
            found[score.sentence].update(score.fidelity.measures)
    for event in log.readings:
        if isinstance(event, Readings):
            found[event.sentence].update(event.values)
    return found


def measure_totals(key: str, measured: Sequence[VariantLog]) -> dict[str, Totals]:
    """Sum by label. Means are comparable only over the sentences that all with readings share."""
    values = {log.label: _values(log, key) for log in measured}
    read = [found for found in values.values() if found]
    totals: dict[str, Totals] = {}
    for label, found in values.items():
        rounds = defaultdict(list)
        for place, value in found.items():
            if all(place in other for other in read):
                rounds[place[0]].append(value)
        totals[label] = {index: (len(each), math.fsum(each)) for index, each in rounds.items()}
    return totals


def figures_of(
    measure: Measure, own: Totals, baseline: Totals, min_effect: float
) -> MeasureFigures:
    if not own:
        return MeasureFigures(reason="it had no reading on a new sentence")
    rounds = [(baseline[index], own[index]) for index in own if index in baseline]
    count = sum(n for n, _ in own.values())
    return MeasureFigures(count, mean_of(own.values()), judge_change(measure, rounds, min_effect))


def mean_of(totals: Iterable[tuple[int, float]]) -> float:
    count, total = map(math.fsum, zip(*totals, strict=True))
    return total / count


def judge_change(
    measure: Measure,
    rounds: Sequence[tuple[tuple[int, float], tuple[int, float]]],
    min_effect: float,
    *,
    is_interleaved: bool = True,
) -> Ratio | None:
    """A ratio says nothing of a measure that is zero or negative."""
    sums = [(before, after) for (_, before), (_, after) in rounds]
    if not sums or min(map(min, sums)) < 0 or not all(map(sum, zip(*sums, strict=True))):
        return None
    total = estimate_of_totals(sums)
    found = (total if is_interleaved else total.allowing_for_drift()).judged(min_effect)
    return replace(found, verdict=_VERDICTS[measure.better].get(found.verdict, found.verdict))


def _values(log: VariantLog, key: str) -> dict[tuple[int, str], float]:
    scored = scored_values(log)
    return {
        place: value
        for place, sample in log.by_scenario[NOVEL].items()
        if (value := sample.values.get(key, scored[sample.sentence].get(key))) is not None
    }
