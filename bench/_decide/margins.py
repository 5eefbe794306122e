"""How far each rival is from the leader, and for what traffic that changes."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from bench._analysis.stats.ratio import Estimate
from bench._decide.crossings import LIFETIMES, REPEAT_RATES, find_crossings
from bench._decide.prices import Prices
from bench._decide.results import Margin, OpenCache
from bench._judge.choosing import Ratios, Recommendation
from bench._judge.traffic import Traffic

_SITUATIONS = ("at a cold start", "on new sentences", "on text of a known length", "on repeats")
_LARGEST_CACHE = 100_000


def margins(ratios: Ratios, leader: str, rivals: Sequence[str], min_effect: float) -> list[Margin]:
    found = ((rival, ratios.ratio(rival, leader)) for rival in rivals)
    unsorted = (Margin.of(rival, ratio, min_effect) for rival, ratio in found if ratio)
    return sorted(unsorted, key=lambda margin: margin.ratio)


def as_judged(plain: Sequence[Margin], winner: Recommendation) -> list[Margin]:
    """A baseline is not slower while the luck of many rivals could explain the leader's lead."""
    unbeaten = set(winner.best) - set(winner.hinges_on)
    return [
        replace(m, verdict="undecided") if m.verdict == "slower" and m.backend in unbeaten else m
        for m in plain
    ]


def with_thresholds(
    plain: Sequence[Margin], prices: Prices, leader: str, traffic: Traffic
) -> list[Margin]:
    if not plain:
        return []
    rates = prices.sweep(REPEAT_RATES, np.inf, fades=False)
    rates_over_life = prices.sweep(REPEAT_RATES, traffic.requests, fades=True)
    lives = prices.sweep(traffic.repeat_rate, LIFETIMES, fades=True)
    unfaded = prices.sweep(traffic.repeat_rate, LIFETIMES, fades=False) if prices.caches else lives

    def completed(margin: Margin) -> Margin:
        pair = (margin.backend, leader)
        changes = find_crossings(LIFETIMES, lives, *pair)
        repays = changes if unfaded is lives else find_crossings(LIFETIMES, unfaded, *pair)
        over_life = find_crossings(REPEAT_RATES, rates_over_life, *pair)
        return replace(
            margin,
            by_run=tuple(found.ratio for found in _run_by_run(prices, *pair)),
            break_even_repeat_rate=next(iter(find_crossings(REPEAT_RATES, rates, *pair)), None),
            break_even_over_life=next(iter(over_life), None),
            repay_requests=next(iter(repays), None),
            winner_changes=tuple(changes),
        )

    return [completed(margin) for margin in plain]


def losses(prices: Prices, leader: str, rivals: Sequence[str], min_effect: float) -> Iterator[str]:
    """Say where the leader is the slower one, naming in each situation the rival that is best."""
    for column, situation in enumerate(_SITUATIONS):
        found = margins(prices.of_mean(column), leader, rivals, min_effect)
        if best := next((margin for margin in found if margin.verdict == "faster"), None):
            factor = 1 / best.ratio
            yield f"{situation}, where it is {factor:.2f}× slower than `{best.backend}`"
    for rival in rivals:
        singly = _run_by_run(prices, leader, rival)
        lost = sum(run.verdict(min_effect) == "slower" for run in singly)
        if lost and len(singly) > 1:
            yield f"to `{rival}` in {lost} of {len(singly)} runs"


def open_cache(prices: Prices, name: str, leader: str) -> OpenCache:
    cache = prices.caches[name]
    capacities = np.geomspace(max(cache.at_least, 1), min(cache.at_most, _LARGEST_CACHE), 60)
    crossings = find_crossings(capacities, prices.sweep_capacity(name, capacities), name, leader)
    return OpenCache(
        backend=name,
        at_least=cache.at_least,
        at_most=int(cache.at_most) if np.isfinite(cache.at_most) else None,
        wins_from=round(crossings[0].at) if crossings else None,
        can_learn_more=cache.can_learn_more,
    )


def _run_by_run(prices: Prices, first: str, second: str) -> list[Estimate]:
    runs = prices.network.runs
    return [run.ratio(first, second) for run in runs if first in run.names and second in run.names]
