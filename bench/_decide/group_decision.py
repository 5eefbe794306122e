"""The decision for one kind of hardware and one version of each runtime."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from bench._analysis.lists import listed
from bench._decide import margins
from bench._decide.cautions import leader_cautions, run_cautions, unlike_runs
from bench._decide.next_run import contenders, settling_command
from bench._decide.populations import HardwareGroup, Identity, baseline_first, identity
from bench._decide.prices import Prices
from bench._decide.results import Group
from bench._decide.run_costs import RunCosts
from bench._digest.digest import VariantDigest
from bench._judge.bars import first_bar
from bench._judge.choosing import CacheDoubts, Contest
from bench._judge.comparison import at_like_pace
from bench._judge.traffic import REVISIT_MEAN, TIME, Traffic
from bench._record.scenarios import NOVEL
from bench.languages import primary


class GroupDecision:
    def __init__(
        self,
        group: HardwareGroup,
        names: Mapping[Identity, str],
        traffic: Traffic,
        lengths: Sequence[int] | None,
    ) -> None:
        self.group, self._traffic = group, traffic
        self.rows: dict[str, list[VariantDigest]] = defaultdict(list)
        self.runs: list[RunCosts] = []
        barred: dict[str, str] = {}
        for run in group.runs:
            variants: dict[str, VariantDigest] = {}
            is_search = any(variant.chosen_after for variant in run.variants)
            for variant in at_like_pace(run):
                name = names[identity(variant)]
                if bar := first_bar(variant, traffic):
                    barred.setdefault(name, bar.why)
                # A search drops a candidate after one round on less than would make a verdict.
                is_unsure = is_search or NOVEL not in variant.bounded_errors
                if is_unsure and len(variant.rounds) == 1 < len(run.rounds):
                    continue
                self.rows[name].append(variant)
                variants.setdefault(name, variant)
            self.runs.append(RunCosts.of(run, variants))
        labels = {row.label for rows in self.rows.values() for row in rows}
        unfinished = (v for v in self._faulty() if v.label not in labels)
        self.excluded = {v.label: f"its status is {v.status}" for v in unfinished} | barred
        allowed = [name for name in baseline_first(group.runs, names) if name not in barred]
        self._candidates = [name for name in allowed if name in self.rows]
        self._screened = [name for name in allowed if name not in self.rows]
        self._lengths = lengths or max((run.corpus_lengths for run in group.runs), key=len)
        self.prices = Prices([run for run in self.runs if run.means], traffic, self._lengths)

    def result(self, known: Mapping[str, VariantDigest]) -> Group:
        """`known` has the backends that were measured on any hardware."""
        traffic, prices, first = self._traffic, self.prices, self.group.runs[0]
        contest = Contest(self._candidates, traffic.min_effect, had_rivals=bool(self.excluded))
        doubts = CacheDoubts(prices.open_caches, prices.forgetful, prices.at_worst_for)
        winner = contest.settle(prices.network, doubts)
        leader = winner.leader or ""
        rivals = [name for name in self._candidates if name != leader]
        plain = margins.margins(prices.network, leader, rivals, traffic.min_effect)
        found = margins.with_thresholds(margins.as_judged(plain, winner), prices, leader, traffic)
        probe_s = prices.probe_seconds(contenders(winner, prices.network))
        curve = prices.curve
        return Group(
            model=first.subject,
            weights=first.weights.kind,
            weights_sha256=first.weights.sha256,
            language=primary(first.language),
            runs=len(self.group.runs),
            default=winner.default,
            leader=winner.leader,
            baseline=next(iter(self._candidates), None),
            reason=winner.reason,
            best=list(winner.best),
            unlinked=list(winner.unlinked),
            open_caches=[margins.open_cache(prices, name, leader) for name in winner.hinges_on],
            command=settling_command(winner, prices.network, self.runs, traffic, probe_s),
            margins=found,
            loses=list(margins.losses(prices, leader, rivals, traffic.min_effect)),
            excluded=self.excluded,
            unmeasured=list(self._gaps(known)),
            hardware=self.group.hardware,
            versions=self.group.versions,
            cautions=list(self._cautions(leader)),
            seen_shape_share=float(curve.seen_share(traffic.new_sentences)) if curve else None,
            shape_sample=len(self._lengths) if curve else None,
            shapes_held={name: cache.at_least for name, cache in prices.caches.items()},
        )

    def _gaps(self, known: Mapping[str, VariantDigest]) -> Iterator[str]:
        revisits = (means[0, REVISIT_MEAN] for run in self.runs for means in run.means.values())
        is_whole_time = self._traffic.by == TIME
        if is_whole_time and all(map(math.isnan, revisits)):
            yield "repeats after other text, so no repeat rate can be judged"
        if is_whole_time and not self.prices.curve:
            yield "new text with a length met before (seen-shape), so it counts as any new text"
        if len(self.group.runs) == 1:
            yield "a second run on this hardware"
        if self._screened:
            left_out = listed(self._screened, most=5)
            yield f"a second round of {left_out}, without which no comparison is made"
        absent = [
            name
            for name, variant in known.items()
            if name not in (*self.rows, *self.excluded, *self._screened)
            if self.group.can_run(variant.backend, variant.device_kind)
        ]
        if absent:
            yield f"{listed(absent, most=5)} on this hardware"

    def _cautions(self, leader: str) -> Iterator[str]:
        runs = self.group.runs
        yield from leader_cautions(leader, self.rows.get(leader, []), self._faulty())
        yield from run_cautions(runs)
        yield from unlike_runs(runs)
        comparing = sum(len(run.means) > 1 for run in self.runs)
        if comparing > (usable := len(self.prices.network.runs)) > 0:
            yield f"Only {usable} of {comparing} runs measured all that this traffic needs."
        if self._traffic.repeat_rate and (cache := self.prices.caches.get(leader)):
            yield (
                f"Repeats are assumed to find their length in the cache of `{leader}`, which is "
                f"only known to hold {cache.at_least:,}. A repeat of older text may cost more."
            )

    def _faulty(self) -> list[VariantDigest]:
        variants = (variant for run in self.group.runs for variant in run.variants)
        return [variant for variant in variants if variant.status not in ("ok", "unavailable")]
