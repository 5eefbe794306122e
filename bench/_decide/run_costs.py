"""One run's mean costs, and what they come to for a traffic mix."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from bench._analysis.stats.error_rate import ALPHA
from bench._analysis.stats.ratio import Cluster, Floats, paired_spread
from bench._analysis.stats.student import critical_value
from bench._decide.observation import Observation
from bench._digest.digest import Digest, VariantDigest
from bench._judge.traffic import NOVEL_MEAN, REVISIT_MEAN, mean_costs
from bench._record.scenarios import NOVEL, REPEAT, REVISIT

_UNPAIRED_ERROR = 0.3
"""What is assumed of a start and of a seen shape, of which a round has only one or two."""

Mixes = Mapping[str, Floats]
"""By backend, the weights that `traffic.mix` gives."""


@dataclass(frozen=True)
class RunCosts:
    run: Digest
    variants: dict[str, VariantDigest]
    means: dict[str, Floats]
    """By backend, its `mean_costs`."""

    @classmethod
    def of(cls, run: Digest, variants: dict[str, VariantDigest]) -> "RunCosts":
        longest = max(variants.values(), key=lambda v: len(v.rounds), default=None)
        means = {name: _means(v, longest or v) for name, v in variants.items() if v.rounds}
        if run.replay:  # Its revisits are of other sentences, so no mix may use them.
            for own in means.values():
                own[:, REVISIT_MEAN] = np.nan
        return cls(run, variants, means)

    @property
    def requests(self) -> int:
        return sum(round_[NOVEL].n for round_ in next(iter(self.variants.values())).rounds)

    def priced(self, mixes: Mixes) -> tuple[str, ...]:
        """Return the backends for which the run measured all that their mixes need."""
        return tuple(
            name for name, means in self.means.items() if not mixes[name][np.isnan(means[0])].any()
        )

    def logs(self, names: tuple[str, ...], mixes: Mixes) -> Floats:
        """Return log costs by jackknife row, backend and mix."""
        costs = np.array([np.fmax(self.means[name], 0) @ mixes[name] for name in names])
        return np.asarray(np.swapaxes(np.log(np.maximum(costs, 1e-12)), 0, 1))

    def observe(self, names: tuple[str, ...], mixes: Mixes) -> Observation:
        """For the first of the mixes."""
        errors = [_paired_error(self.variants[name]) * mixes[name][NOVEL_MEAN, 0] for name in names]
        errors[0] = errors[0] or min(errors[1:])  # The baseline has no pairs of its own.
        logs = self.logs(names, mixes)[..., 0]
        found = Observation.of_jackknife(names, logs, self.requests, np.array(errors))
        bounded = np.array([self._bounded_error(name, mixes[name][:, 0]) for name in names])
        # One that left after a round shows no noise of its own, and must not borrow the others'.
        is_brief = [len(self.variants[name].rounds) == 1 <= found.degrees for name in names]
        own_noise = np.diag(np.nan_to_num(bounded, posinf=0))[is_brief]
        deviations = np.vstack([found.deviations, own_noise])
        return replace(found, deviations=deviations, bounded_errors=bounded)

    def _bounded_error(self, name: str, weights: Floats) -> float:
        variant, costs = self.variants[name], np.fmax(self.means[name][0], 0) * weights
        again = REVISIT if REVISIT in variant.rounds[0] else REPEAT
        paired = {NOVEL: costs[NOVEL_MEAN], again: costs[REVISIT_MEAN]}
        unpaired = _UNPAIRED_ERROR * (1 - sum(paired.values()) / max(costs.sum(), 1e-12))
        used = [scenario for scenario, cost in paired.items() if cost] or [NOVEL]
        errors = (variant.bounded_errors.get(scenario, math.inf) for scenario in used)
        return float(unpaired + (max(errors) if variant.pairs else 0))


def _means(variant: VariantDigest, longest: VariantDigest) -> Floats:
    """Return `mean_costs` as if the variant had taken as many rounds as the longest.

    Under a stopping rule it may have spoken fewer sentences, so it is priced by its ratio to the
    longest on those. The jackknife rows are spread out to give the interval that the rule allows.
    """
    own, count, most = mean_costs(variant.rounds), len(variant.rounds), len(longest.rounds)
    if count == most and variant.alpha == ALPHA:
        return own
    beside, whole = mean_costs(longest.rounds[:count]), mean_costs(longest.rounds)
    padding = [0] * (most - count)
    rows = [*range(count + 1), *padding]
    wider = critical_value(max(1, count - 1), variant.alpha) / critical_value(max(1, most - 1))
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        ratios = (own / beside)[rows]
        means = whole * ratios[0] * (ratios / ratios[0]) ** wider
    return np.where(np.isfinite(means), means, own[rows])


def _paired_error(variant: VariantDigest) -> float:
    clusters = [Cluster(*row) for row in variant.pairs.get(NOVEL, ())]
    pairs = sum(cluster.pairs for cluster in clusters)
    return paired_spread(clusters) / math.sqrt(pairs) if pairs > 1 else 0.0
