"""What the backends cost on one kind of hardware, for the assumed traffic and for others."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from bench._analysis.shapes import ShapeCurve
from bench._analysis.stats.ratio import Floats
from bench._decide.fading import ShapeCache, cached_share, find_cache
from bench._decide.network import Network
from bench._decide.run_costs import Mixes, RunCosts
from bench._judge.traffic import NOVEL_MEAN, SEEN_SHAPE_MEAN, Traffic, mix
from bench._plan.shape_probe import requests_for

_GUESSED_SHARE = 0.02
"""The most that another run's figure for a seen shape may leave a cost in doubt."""

_Priced = Sequence[tuple[RunCosts, tuple[str, ...]]]


@dataclass(frozen=True)
class Sweep:
    """Costs along a range of traffic mixes."""

    network: Network
    logs: list[Floats]

    def ratios(self, first: str, second: str) -> tuple[Floats, Floats | None] | None:
        """Return the log ratio and its half-width at each mix."""
        is_linked = second in self.network.linked(first)
        return self.network.along(first, second, self.logs) if is_linked else None


class Prices:
    def __init__(self, runs: Sequence[RunCosts], traffic: Traffic, lengths: Sequence[int]) -> None:
        self._measured, self._traffic = runs, traffic
        self._names = list(dict.fromkeys(name for run in runs for name in run.means))
        has_seen_shapes = any(
            not np.isnan(means[0, SEEN_SHAPE_MEAN]) for run in runs for means in run.means.values()
        )
        self.curve = ShapeCurve(lengths) if has_seen_shapes and len(lengths) > 1 else None
        self._shapes_met = float(self.curve.shapes_met(traffic.new_sentences)) if self.curve else 0
        found = {n: find_cache(n, runs, traffic.min_effect) for n in self._names if self.curve}
        self.caches = {name: cache for name, cache in found.items() if cache}
        self._shown: dict[str, float] = {n: cache.at_least for n, cache in self.caches.items()}
        self._priced = self._price(self._shown)
        self.network = _fit(self._priced, self._assumed(self._shown))
        """Each cache is taken to hold only as many shapes as a run has shown."""

    @cached_property
    def open_caches(self) -> list[str]:
        """The backends whose cost would fall if their caches held more than has been shown."""
        return [
            name
            for name, cache in self.caches.items()
            if self._share(cache.at_most) - self._share(cache.at_least) > 0.005
        ]

    @cached_property
    def forgetful(self) -> list[str]:
        """The backends whose caches are known to be too small for every repeat to be cheap."""
        small = [name for name, cache in self.caches.items() if cache.at_most < self._shapes_met]
        return small if self._traffic.repeat_rate else []

    def probe_seconds(self, names: Collection[str]) -> float:
        """Return how long it would take to try these backends' caches on all the life's shapes."""
        caches = [self.caches[name] for name in self.open_caches if name in names]
        requests = requests_for(math.ceil(self._shapes_met))
        needs = (
            max(requests * c.new_ms / 1000, 2 * c.probed_s) for c in caches if c.can_learn_more
        )
        return max(needs, default=0)

    def at_worst_for(self, name: str) -> Network:
        """Let the others' caches hold all that no run saw them forget.

        If this one was seen to forget, let repeats be of any earlier text, however old.
        """
        larger = {other: self.caches[other].at_most for other in self.open_caches if other != name}
        if not larger and name not in self.forgetful:
            return self.network
        mixes = self._assumed(self._shown | larger)
        if name in self.forgetful:
            held, traffic = self._shown[name], self._traffic
            forgotten = 1 - held / self._shapes_met
            mixes[name] = mix(traffic.repeat_rate, traffic.requests, self._share(held), forgotten)
        return _fit(self._price(self._shown | larger), mixes)

    def of_mean(self, column: int) -> Network:
        """Compare the backends in one of the four means alone."""
        mixes = dict.fromkeys(self._names, np.eye(4)[:, [column]])
        return _fit(_usable(self._measured, mixes), mixes)

    def sweep(self, repeat_rate: ArrayLike, requests: ArrayLike, *, fades: bool) -> Sweep:
        mixes = self._mixes(repeat_rate, requests, self._shown if fades else {})
        priced = _usable([run for run, _ in self._priced], mixes, [n for _, n in self._priced])
        is_same = [names for _, names in priced] == [names for _, names in self._priced]
        network = self.network if is_same else _fit(priced, self._assumed(self._shown))
        return Sweep(network, [run.logs(names, mixes) for run, names in priced])

    def sweep_capacity(self, name: str, capacities: Floats) -> Sweep:
        """Vary one backend's capacity, with the others' as shown."""
        rate, requests = self._traffic.repeat_rate, self._traffic.requests
        mixes = self._mixes(np.full(len(capacities), rate), requests, self._shown)
        mixes[name] = mix(rate, requests, [self._share(size) for size in capacities.tolist()])
        return Sweep(self.network, [run.logs(names, mixes) for run, names in self._priced])

    def _share(self, capacity: float) -> float:
        served = self._traffic.new_sentences
        return float(cached_share(self.curve, served, capacity)) if self.curve else 0.0

    def _mixes(
        self, repeat_rate: ArrayLike, requests: ArrayLike, capacities: Mapping[str, float]
    ) -> dict[str, Floats]:
        mixes = dict.fromkeys(self._names, mix(repeat_rate, requests, 0.0))
        if self.curve is None or not capacities:
            return mixes
        served = np.multiply(requests, np.subtract(1, repeat_rate))
        for name, capacity in capacities.items():
            mixes[name] = mix(repeat_rate, requests, cached_share(self.curve, served, capacity))
        return mixes

    def _assumed(self, capacities: Mapping[str, float]) -> dict[str, Floats]:
        return self._mixes(self._traffic.repeat_rate, self._traffic.requests, capacities)

    def _price(self, capacities: Mapping[str, float]) -> _Priced:
        gains = {
            name: cache.gain.ratio
            for name, cache in self.caches.items()
            if _can_stand_in(cache, self._share(capacities[name]))
        }
        return _usable([_filled(run, gains) for run in self._measured], self._assumed(capacities))


def _fit(priced: _Priced, mixes: Mixes) -> Network:
    return Network([run.observe(names, mixes) for run, names in priced])


def _usable(
    runs: Sequence[RunCosts], mixes: Mixes, among: Sequence[tuple[str, ...]] | None = None
) -> _Priced:
    """Keep the runs that price at least two backends, each with those backends."""
    priced = [run.priced(mixes) for run in runs]
    if among is not None:
        priced = [tuple(n for n in a if n in b) for a, b in zip(priced, among, strict=True)]
    return [(run, names) for run, names in zip(runs, priced, strict=True) if len(names) > 1]


def _can_stand_in(cache: ShapeCache, share: float) -> bool:
    """Whether the gain is known well enough to price a run that did not measure seen shapes."""
    low, high = cache.gain.interval or (0, 1)
    cost = 1 - share + share * cache.gain.ratio
    return share * (min(high, 1) - low) / 2 <= _GUESSED_SHARE * cost


def _filled(run: RunCosts, gains: Mapping[str, float]) -> RunCosts:
    means = dict(run.means)
    for name in gains.keys() & means.keys():
        if np.isnan(means[name][0, SEEN_SHAPE_MEAN]):
            means[name] = own = means[name].copy()
            own[:, SEEN_SHAPE_MEAN] = own[:, NOVEL_MEAN] * gains[name]
    return replace(run, means=means)
