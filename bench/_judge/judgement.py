"""All that is concluded from one run, whether from its record or from its comment."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from bench._analysis.comparison import with_baselines
from bench._analysis.stalls import missable_rarity
from bench._analysis.stats.error_rate import among, aside
from bench._analysis.stats.ratio import (
    DIFFERENT,
    MOST_ROUNDS,
    Cluster,
    Estimate,
    Ratio,
    Verdict,
    estimate,
    estimate_of_totals,
    least_half_width,
    of_a_size,
)
from bench._digest.digest import Digest, VariantDigest
from bench._judge.bars import Bar, first_bar
from bench._judge.changes import backend_change
from bench._judge.choosing import Contest, Recommendation
from bench._judge.comparison import Basis, Pair, TimeChange
from bench._judge.gates import Gate, gate_changes, slowdowns
from bench._judge.traffic import Traffic
from bench._record.scenarios import AUDIBLE, BY_EAR, COLD, COMPARED, NOVEL, REPEAT, REVISIT

_NOTABLE_REVERSAL = 1.25
_RARE_FAULT = 30
"""A claim of no difference needs enough sentences to have met a fault in one of this many."""


class Comparison(Ratio, frozen=True):
    """A row of a report: the backend's time or peak memory over the baseline's.

    `ratio` is that of the typical pair, a geometric mean. The judge goes by the `mean_` fields.
    """

    baseline: str
    backend: str
    scenario: str
    pairs: int
    rounds: int
    rounds_needed: int | None = None
    needs: str | None = None
    """What it would take to turn `undecided` into a verdict."""
    caveat: str | None = None
    """Set when it may not win, whatever the verdict on its time."""
    mean_ratio: float | None = None
    mean_low: float | None = None
    mean_high: float | None = None
    mean_verdict: Verdict = "undecided"
    basis: Basis = "total"
    without_stalls: Ratio | None = None

    @property
    def judged(self) -> Ratio:
        """The verdict, with the ratio that it is about."""
        if self.without_stalls and self.basis == "stalls aside":
            return self.without_stalls
        ratio, low, high = self.mean_ratio or self.ratio, self.mean_low, self.mean_high
        return Ratio(ratio=ratio, low=low, high=high, verdict=self.mean_verdict)

    @property
    def usual(self) -> Verdict | None:
        """The verdict on requests that did not stall, where the stalls overturn it."""
        found = self.without_stalls.verdict if self.without_stalls else "undecided"
        is_overturned = found in DIFFERENT or self.mean_verdict in DIFFERENT
        return found if is_overturned and found not in ("undecided", self.mean_verdict) else None


@dataclass(frozen=True)
class Judgement:
    run: Digest
    traffic: Traffic = field(default_factory=Traffic)
    slower: float | None = None
    memory: float | None = None
    """Both are the limits of gates, as fractions."""
    baseline: str | None = None
    """In place of the run's own. The digest's pairs must be with it."""
    chosen: dict[str, Recommendation] | None = None
    """In place of the recommendations, where a workload does not go by new sentences alone."""
    ceilings: Gate | None = None
    """What `--fail-above` found, from figures that a digest lacks."""

    @cached_property
    def barred(self) -> dict[str, Bar]:
        return {v.label: bar for v in self.run.measured if (bar := first_bar(v, self.traffic))}

    @cached_property
    def pairs(self) -> dict[str, Pair]:
        """By the label of each variant that has a baseline."""
        listed = with_baselines(self.run.measured, self.baseline)
        rivals = [old.label for old, new in listed if new.label not in self.barred]
        return {
            new.label: Pair.within_run(old, new, self._min_effect, rivals.count(old.label))
            for old, new in listed
        }

    @cached_property
    def comparisons(self) -> dict[tuple[str, str], Comparison]:
        """By label, and by scenario, time that a listener hears, or kind of memory."""
        found = (c for pair in self.pairs.values() for c in (*_times(pair), *_peaks(pair)))
        return {
            (c.backend, c.scenario): replace(c, caveat=bar.brief if bar else None)
            for c in found
            for bar in [self.barred.get(c.backend)]
        }

    @cached_property
    def recommendations(self) -> dict[str, Recommendation]:
        """By baseline: whom to use for new sentences, among it and its rivals."""
        if self.chosen is not None:
            return self.chosen
        groups: dict[str, dict[str, VariantDigest]] = {}
        for label, pair in self.pairs.items():
            groups.setdefault(pair.old.label, {pair.old.label: pair.old})[label] = pair.new
        return {baseline: self._recommend(group) for baseline, group in groups.items()}

    @cached_property
    def gate(self) -> Gate | None:
        is_paired = not (self.slower is self.memory is None)
        if not (is_paired or self.ceilings):
            return None
        run = self.run
        changes = [backend_change(label, pair) for label, pair in self.pairs.items() if is_paired]
        gate = gate_changes(changes, self.slower, self.memory, self._min_effect)
        if self.ceilings:
            gate.tripped.extend(self.ceilings.tripped)
            gate.undecided.extend(self.ceilings.undecided)
        gate.tripped[:0] = [
            *(f"`{v.label}` has the status {v.status}." for v in run.variants if v.status != "ok"),
            *(() if run.complete else ["The run is unfinished."]),
        ]
        if is_paired and not changes:
            gate.undecided.append("No backend was measured beside a baseline.")
        return gate

    @cached_property
    def best_rivals(self) -> list[Comparison]:
        """For each baseline, the rival that a finding speaks of, on new sentences."""
        return self._best(NOVEL)

    @cached_property
    def heard_otherwise(self) -> list[str]:
        """The best rivals by ear and by time, where a listener is shown to hear a difference.

        The quickest to finish may be the last to be heard.
        """
        best = dict.fromkeys(c.backend for name in (AUDIBLE, NOVEL) for c in self._best(name))
        return [label for label in best if self.heard(label)]

    @cached_property
    def unlike_rivals(self) -> list[Comparison]:
        """As `best_rivals`, for those that are healthy on their own, and differ."""
        barred = {label for label, bar in self.barred.items() if bar.kind == "differs"}
        healthy = {v.label for v in self.run.measured if v.fidelity.checked} & barred
        found = (c for c in self.comparisons.values() if c.scenario == NOVEL)
        return sorted((c for c in found if c.backend in healthy), key=lambda c: c.judged.ratio)[:1]

    def between(self, first: str, second: str) -> Estimate | None:
        """Return the first's time on new sentences over the second's."""
        variants = {variant.label: variant for variant in self.run.measured}
        return _OnNewSentences(variants, self._min_effect).ratio(first, second, len(self.pairs))

    def heard(self, label: str) -> dict[str, Verdict]:
        """Return the differences that a listener is shown to hear, by measure."""
        told = {time.scenario: self.told(label, time.scenario) for time in self.pairs[label].heard}
        return {name: verdict for name, verdict in told.items() if verdict}

    def told(self, label: str, scenario: str, beside: str = NOVEL) -> Verdict | None:
        """Return a difference in another scenario than the main one, if a finding may name it.

        Where that is undecided it would be the only claim, and a second chance of a false one.
        """
        found, novel = (self.comparisons.get((label, name)) for name in (scenario, beside))
        if not (found and novel and found.mean_verdict in DIFFERENT):
            return None
        pair = self.pairs[label]
        alpha = among(aside(pair.alpha), 2)  # Either of two intervals can give the verdict.
        strict = dataclasses.replace(pair, alpha=alpha).time(scenario)
        is_sure = novel.mean_verdict != "undecided" or (strict and strict.verdict in DIFFERENT)
        return found.mean_verdict if is_sure else None

    def on_repeats(self, label: str) -> Comparison | None:
        """A run without immediate repeats has its later ones in their place."""
        is_timed = any(scenario == REPEAT for _, scenario in self.comparisons)
        return self.comparisons.get((label, REPEAT if is_timed else REVISIT))

    def otherwise_on_repeats(self, label: str) -> Comparison | None:
        """Return the comparison on repeats, if it tells another story than new sentences do."""
        novel, repeat = self.comparisons[label, NOVEL], self.on_repeats(label)
        is_other = repeat and self.told(label, repeat.scenario) not in (None, novel.mean_verdict)
        return repeat if is_other else None

    def fades_between_repeats(self, label: str) -> bool:
        """Traffic seldom repeats a sentence at once, so `bench decide` counts later repeats."""
        at_once, later = self.on_repeats(label), self.comparisons.get((label, REVISIT))
        if not (at_once and later and later.mean_low and later.mean_high):
            return False
        is_apart = not later.mean_low <= at_once.judged.ratio <= later.mean_high
        return is_apart and later.mean_verdict != at_once.mean_verdict

    def repaid_after(self, label: str) -> float | None:
        """Return how many new sentences it takes the faster side to make up for a slower start."""
        novel, cold = (self.pairs[label].time(scenario) for scenario in (NOVEL, COLD))
        if not (novel and cold) or {novel.verdict, cold.verdict} != set(DIFFERENT):
            return None
        return (cold.old_mean_ms - cold.new_mean_ms) / (novel.new_mean_ms - novel.old_mean_ms)

    def is_settled(self, label: str) -> bool:
        """Whether more rounds could no longer change what is said of a variant."""
        pair = self.pairs[label]
        if self.slower is not None and label in self.barred:
            return True
        if not (novel := pair.time(NOVEL)) or self.could_miss(label):
            return False
        if novel.verdict == "undecided" and self.slower is None:
            return False
        if (repeat := pair.time(REPEAT) or pair.time(REVISIT)) and repeat.verdict == "undecided":
            ratio = repeat.deciding.ratio
            is_opposed = novel.verdict == "same" or (ratio > 1) != (novel.ratio > 1)
            if is_opposed and max(ratio, 1 / ratio) > _NOTABLE_REVERSAL:
                return False
        if self.slower is None or not (gate := self._gate_on_time(label)):
            return True
        found = novel.deciding
        is_near = (found.low or 0) <= 1 + self.slower <= (found.high or math.inf)
        return not (is_near or gate.undecided)

    def still_needed(self, playing: Sequence[str], *, for_a_winner_alone: bool) -> list[str]:
        """Return those that an open comparison needs, with the leader that it could unseat."""
        needed: set[str] = set()
        for label, pair in self.pairs.items():
            if not {label, pair.old.label} <= {*playing} or self.is_settled(label):
                continue
            chosen = self.recommendations[pair.old.label]
            # Once another rival has won, how this one compares with the loser matters little.
            is_out = pair.old.label not in (*chosen.best, *self.barred) and label != chosen.leader
            if not (is_out and for_a_winner_alone and self.slower is None):
                needed |= {label, pair.old.label}
                needed.update(chosen.best[:1] if label in chosen.best else ())
        return [label for label in playing if label in needed]

    def trips_gate_by(self, label: str) -> TimeChange | None:
        """Return a time in which it is slower than `--fail-slower` allows."""
        change = backend_change(label, self.pairs[label])
        return None if self.slower is None else next(iter(slowdowns(change, self.slower)), None)

    def could_miss(self, label: str) -> int | None:
        """If it is said to be no slower on too few sentences, return how rare a fault can hide."""
        pair = self.pairs[label]
        if not (novel := pair.time(NOVEL)):
            return None
        gate = self._gate_on_time(label)
        is_claimed = novel.verdict == "same" or (gate and not (gate.tripped or gate.undecided))
        rarity = missable_rarity(pair.sentences)
        return rarity if is_claimed and rarity <= _RARE_FAULT else None

    def as_json(self) -> dict[str, object]:
        found = self.comparisons.values()
        return {
            "comparisons": [c for c in found if c.scenario in COMPARED],
            "heard_comparisons": [c for c in found if c.scenario in BY_EAR],
            "memory_comparisons": [c for c in found if c.scenario not in (*COMPARED, *BY_EAR)],
            "barred": {label: bar.why for label, bar in self.barred.items()},
            "recommendations": {
                baseline: {"default": each.default, "best": each.best, "reason": each.reason}
                for baseline, each in self.recommendations.items()
            },
            "gate": self.gate,
        }

    @property
    def _min_effect(self) -> float:
        """A change that trips a gate is not too small to matter."""
        return min(self.traffic.min_effect, math.inf if self.slower is None else self.slower)

    def _gate_on_time(self, label: str) -> Gate | None:
        if self.slower is None:
            return None
        change = backend_change(label, self.pairs[label])
        return gate_changes([change], self.slower, None, self._min_effect)

    def _best(self, scenario: str) -> list[Comparison]:
        allowed = (c for c in self.comparisons.values() if c.scenario == scenario and not c.caveat)
        best: dict[str, Comparison] = {}
        for found in sorted(allowed, key=lambda c: (c.mean_verdict != "faster", c.judged.ratio)):
            best.setdefault(found.baseline, found)
        return [best[baseline] for baseline in self.recommendations if baseline in best]

    def _recommend(self, group: dict[str, VariantDigest]) -> Recommendation:
        allowed = [label for label in group if label not in self.barred]
        contest = Contest(allowed, self._min_effect, had_rivals=len(allowed) < len(group))
        return contest.choose(_OnNewSentences(group, self._min_effect))


@dataclass(frozen=True)
class _OnNewSentences:
    """One run's `Ratios`."""

    variants: dict[str, VariantDigest]
    min_effect: float

    def ratio(self, first: str, second: str, rivals: int = 1) -> Estimate | None:
        if first == second:
            return None
        # As the table has it, from the side of the one that is listed first.
        old, new = (v for label, v in self.variants.items() if label in (first, second))
        pair = Pair.within_run(old, new, self.min_effect, rivals)
        if not (time := pair.time(NOVEL)):
            return None
        found = dataclasses.replace(pair.estimate(NOVEL), ruling=time.verdict)
        return found if new.label == first else found.inverse()

    def linked(self, name: str) -> list[str]:
        return self._by_cost

    @cached_property
    def _by_cost(self) -> list[str]:
        first, *others = self.variants
        costs = {label: found.mean for label in others if (found := self.ratio(label, first))}
        return sorted(self.variants, key=lambda label: costs.get(label, 0))


def _times(pair: Pair) -> Iterator[Comparison]:
    for scenario in (*COMPARED, *BY_EAR):
        if clusters := pair.clusters(scenario):
            row = _row(pair, scenario, clusters, time := pair.time(scenario))
            yield (
                replace(row, basis=time.basis, without_stalls=time.without_stalls) if time else row
            )


def _peaks(pair: Pair) -> Iterator[Comparison]:
    rounds = list(zip(pair.old.peaks, pair.new.peaks, strict=False))
    for kind in dict.fromkeys(kind for _, above in rounds for kind in above):
        if peaks := [(a[kind], b[kind]) for a, b in rounds if kind in a and kind in b]:
            clusters = [Cluster.of([math.log(above / below)]) for below, above in peaks]
            total = estimate_of_totals(peaks, pair.alpha, clusters).judged(pair.min_effect)
            row = _row(pair, f"{kind} memory", clusters, total)
            yield replace(
                row, verdict=of_a_size(row.verdict), mean_verdict=of_a_size(row.mean_verdict)
            )


def _row(pair: Pair, scenario: str, clusters: Sequence[Cluster], total: Ratio | None) -> Comparison:
    typical = estimate(clusters, pair.alpha).bounded(pair.bounded_error(scenario), pair.alpha)
    is_open = typical.verdict(pair.min_effect) == "undecided"
    least = least_half_width(clusters, pair.alpha)
    needed = typical.rounds_needed(pair.min_effect, least) if is_open else None
    return Comparison(
        baseline=pair.old.label,
        backend=pair.new.label,
        scenario=scenario,
        pairs=sum(cluster.pairs for cluster in clusters),
        rounds=len(clusters),
        rounds_needed=needed,
        needs=_needs(len(clusters), needed) if is_open else None,
        **typical.judged(pair.min_effect).fields(),
        **{f"mean_{name}": value for name, value in (total.fields() if total else {}).items()},
    )


def _needs(played: int, needed: int | None) -> str:
    if needed:
        return f"about {needed} rounds should decide it"
    return "it needs more rounds" if played < 4 else f"even {MOST_ROUNDS} rounds may not do"
