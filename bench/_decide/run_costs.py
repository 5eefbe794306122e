"""One run's mean costs, and what they come to for a traffic mix."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bench._analysis.stats.error_rate import ALPHA
from bench._analysis.stats.ratio import Cluster, Floats, paired_spread
from bench._analysis.stats.student import critical_value
from bench._decide.observation import Observation
from bench._digest.digest import Digest, VariantDigest
from bench._judge.traffic import NOVEL_MEAN, REVISIT_MEAN, mean_costs
from bench._record.scenarios import NOVEL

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
        return Observation.of_jackknife(names, logs, self.requests, np.array(errors))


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
