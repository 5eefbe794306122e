"""The decision for one kind of hardware."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from bench._analysis.shapes import ShapeCurve
from bench._analysis.stats.ratio import Floats
from bench._decide.cautions import run_cautions
from bench._decide.choosing import choose, why_barred
from bench._decide.crossings import LIFETIMES, REPEAT_RATES, Crossing, find_crossings
from bench._decide.pairing import LogRatios, cost_ratios, has_seen_shapes, priced
from bench._decide.populations import HardwareGroup, Identity, identity
from bench._decide.results import Group, Margin
from bench._decide.traffic import REVISIT_MEAN, Traffic, mean_costs, mix
from bench._record.scenarios import REVISIT, SEEN_SHAPE
from bench._share.digest import VariantDigest


class GroupDecision:
    def __init__(
        self,
        group: HardwareGroup,
        names: Mapping[Identity, str],
        traffic: Traffic,
        lengths: Sequence[int] | None,
    ) -> None:
        self._group, self._traffic = group, traffic
        self._rows: dict[str, list[VariantDigest]] = defaultdict(list)
        self._barred: dict[str, str] = {}
        self._costs: list[dict[str, Floats]] = []
        for run in group.runs:
            costs: dict[str, Floats] = {}
            for variant in run.measured:
                name = names[identity(variant)]
                self._rows[name].append(variant)
                if why := why_barred(run, variant, traffic):
                    self._barred.setdefault(name, why)
                if variant.rounds:
                    costs.setdefault(name, mean_costs(variant.rounds))
                    if run.replay:  # Its revisits are of other sentences, so no mix may use them.
                        costs[name][:, REVISIT_MEAN] = np.nan
            self._costs.append(costs)
        self.candidates = [name for name in self._rows if name not in self._barred]
        self._has_twins = self._measured(SEEN_SHAPE)
        lengths = lengths or max((run.corpus_lengths for run in group.runs), key=len)
        self._curve = ShapeCurve(lengths) if self._has_twins and len(lengths) > 1 else None
        self._shape_sample = len(lengths) if self._curve else None
        self._mix = mix(traffic.repeat_rate, traffic.requests, self._curve)
        self.ratios = self._all_pairs()

    def result(self, known_elsewhere: Iterable[str]) -> Group:
        traffic, first = self._traffic, self._group.runs[0]
        labels = {row.label for rows in self._rows.values() for row in rows}
        faults = {
            v.label: f"its status is {v.status}" for v in self._faulty() if v.label not in labels
        }
        excluded = faults | self._barred
        choice = choose(self.candidates, self.ratios, traffic.min_effect, had_rivals=bool(excluded))
        leader = choice.leader or ""
        margins = [self._margin(leader, rival) for rival in self.ratios.get(leader, {})]
        margins.sort(key=lambda margin: margin.ratio)
        rates = [m.break_even_repeat_rate.at for m in margins if m.break_even_repeat_rate]
        repays = [m.repay_requests.at for m in margins if m.repay_requests]
        changes = [crossing.at for margin in margins for crossing in margin.winner_changes]
        fresh = traffic.requests * (1 - traffic.repeat_rate)

        def distance(requests: float) -> float:
            return abs(math.log(requests / traffic.requests))

        return Group(
            model=first.model,
            weights=first.weights.kind,
            runs=len(self._group.runs),
            default=choice.default,
            leader=choice.leader,
            reason=choice.reason,
            margins=margins,
            loses=[loss for margin in margins for loss in self._losses(leader, margin.backend)],
            excluded=excluded,
            unmeasured=list(self._gaps(name for name in known_elsewhere if name not in excluded)),
            hardware=self._group.hardware,
            versions=self._group.versions,
            cautions=list(self._cautions(leader)),
            seen_shape_share=float(self._curve.seen_share(fresh)) if self._curve else None,
            shape_sample=self._shape_sample,
            break_even_repeat_rate=min(
                rates, key=lambda r: abs(r - traffic.repeat_rate), default=None
            ),
            requests_to_repay=min(repays, key=distance, default=None),
            winner_changes_at_requests=min(changes, key=distance, default=None),
        )

    def _all_pairs(self) -> dict[str, dict[str, LogRatios]]:
        together = dict.fromkeys(
            pair
            for costs in self._costs
            for pair in itertools.combinations(sorted(costs.keys() - self._barred.keys()), 2)
        )
        ratios: dict[str, dict[str, LogRatios]] = defaultdict(dict)
        for first, second in together:
            if found := cost_ratios(self._shared(first, second), self._mix):
                ratios[first][second], ratios[second][first] = found, found.inverse()
        return dict(ratios)

    def _shared(self, first: str, second: str) -> list[tuple[Floats, Floats]]:
        return [(c[first], c[second]) for c in self._costs if first in c and second in c]

    def _margin(self, leader: str, rival: str) -> Margin:
        runs, traffic = self._shared(rival, leader), self._traffic

        def crossings(axis: Floats, weights: Floats) -> list[Crossing]:
            return find_crossings(axis, cost_ratios(runs, weights), rival, leader)

        def first(axis: Floats, weights: Floats) -> Crossing | None:
            return next(iter(crossings(axis, weights)), None)

        rate, curve = traffic.repeat_rate, self._curve
        return replace(
            Margin.of(rival, self.ratios[rival][leader], traffic.min_effect),
            by_run=tuple(found.ratio for found in self._run_by_run(rival, leader)),
            break_even_repeat_rate=first(REPEAT_RATES, mix(REPEAT_RATES, np.inf, None)),
            break_even_over_life=first(REPEAT_RATES, mix(REPEAT_RATES, traffic.requests, curve)),
            repay_requests=first(LIFETIMES, mix(rate, LIFETIMES, None)),
            winner_changes=tuple(crossings(LIFETIMES, mix(rate, LIFETIMES, curve))),
        )

    def _losses(self, leader: str, rival: str) -> Iterator[str]:
        runs, effect = self._shared(leader, rival), self._traffic.min_effect
        situations = ("at a cold start", "on new shapes", "on seen shapes", "on repeats")
        for column, situation in enumerate(situations):
            found = cost_ratios(runs, np.eye(4)[:, [column]])
            if found and found.verdict(effect) == "slower" and (self._has_twins or column != 2):
                yield f"{situation}, where it takes {found.ratio:.2f} times as long as `{rival}`"
        singly = self._run_by_run(leader, rival)
        if len(singly) > 1 and (lost := sum(run.verdict(effect) == "slower" for run in singly)):
            yield f"to `{rival}` in {lost} of {len(singly)} runs"

    def _run_by_run(self, first: str, second: str) -> list[LogRatios]:
        runs = priced(self._shared(first, second), self._mix)
        return [found for run in runs if (found := cost_ratios([run], self._mix))]

    def _gaps(self, known_elsewhere: Iterable[str]) -> Iterator[str]:
        if not self._measured(REVISIT):
            yield "revisits, so repeats have no price"
        if not self._curve:
            yield "seen shapes, so no per-shape cost is taken to fade"
        if len(self._group.runs) == 1:
            yield "a second run on this hardware"
        if absent := [name for name in known_elsewhere if name not in self._rows]:
            more = f" and {len(absent) - 5} more" if len(absent) > 5 else ""
            yield ", ".join(f"`{name}`" for name in absent[:5]) + more + " on this hardware"

    def _cautions(self, leader: str) -> Iterator[str]:
        rows, runs = self._rows.get(leader, []), self._group.runs
        if rows and not any(row.fidelity.grade for row in rows):
            yield f"The output of `{leader}` was never graded."
        imperfect = (row.fidelity for row in rows if row.fidelity.grade in ("close", "differs"))
        if odd := next(imperfect, None):
            yield f"The output of `{leader}` is graded {odd.grade}: {', '.join(odd.deviations)}."
        labels = {row.label for row in rows}
        if faults := [variant.status for variant in self._faulty() if variant.label in labels]:
            yield f"`{leader}` did not finish every run: {', '.join(sorted(set(faults)))}."
        yield from run_cautions(runs)
        rivals = self.ratios.get(leader, {}) if self._curve else {}
        if unfaded := [r for r in rivals if not has_seen_shapes(self._shared(leader, r))]:
            yield (
                f"No run measured seen shapes for `{leader}` beside "
                f"{', '.join(f'`{rival}`' for rival in unfaded)}, so in those ratios no per-shape "
                "cost is taken to fade."
            )
        if len(runs) > (usable := len(priced(self._first_costs(), self._mix))) > 0:
            yield f"Only {usable} of {len(runs)} runs measured all that this traffic needs."

    def _first_costs(self) -> list[tuple[Floats, Floats]]:
        """Return one backend's costs from each run, which show the scenarios that it measured."""
        firsts = (next(iter(costs.values())) for costs in self._costs if costs)
        return [(first, first) for first in firsts]

    def _faulty(self) -> list[VariantDigest]:
        variants = (variant for run in self._group.runs for variant in run.variants)
        return [variant for variant in variants if variant.status not in ("ok", "unavailable")]

    def _measured(self, scenario: str) -> bool:
        rows = (row for rows in self._rows.values() for row in rows)
        return any(scenario in round_ for row in rows for round_ in row.rounds)
