"""A decision in sentences: what to use, by how much, and the exception."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from bench._analysis.lists import joined, listed
from bench._decide.crossings import Crossing
from bench._decide.results import Group, Margin, OpenCache, Outcome, Overall
from bench._judge.choosing import NOT_ENOUGH
from bench._judge.traffic import Traffic
from bench._report.text import roughly, times

_THRESHOLDS = 2
_LONGER, _SHORTER = (f"if a process serves {side} {{}} requests" for side in ("over", "under"))


def answer(outcome: Outcome, traffic: Traffic) -> Iterator[str]:
    beaten = [m for m in outcome.margins if m.verdict == "slower" and m.backend not in outcome.best]
    baseline = next((margin for margin in beaten if margin.backend == outcome.baseline), None)
    by_hardware = outcome.instead if isinstance(outcome, Overall) else {}
    if outcome.default is None and len(set(by_hardware.values())) > 1:
        yield "no one default suits all this hardware."
    elif outcome.default is None:
        yield from _no_default(outcome, baseline)
    elif beaten and len(outcome.best) == 1:
        yield f"use `{outcome.default}`."
        first = baseline or beaten[0]
        second = "" if first is beaten[0] else f", and {_gain(beaten[0])}, the next best"
        yield f"It is {_gain(first)}{second}."
    else:
        yield f"use `{outcome.default}`; {outcome.reason}."
        if baseline:
            yield f"It is {_gain(baseline)}."
    if isinstance(outcome, Overall):
        yield from _elsewhere(outcome)
    if outcome.default and (exceptions := list(_exceptions(outcome, traffic))):
        yield f"But {', and '.join(exceptions)}."


def thresholds(group: Group, traffic: Traffic) -> Iterator[str]:
    """Give those nearest to the assumed traffic, and none whose range is too wide to tell."""
    rates = [(c, m) for m in group.margins if (c := m.break_even_repeat_rate) and c.is_shown]
    rates.sort(key=lambda found: abs(found[0].at - traffic.repeat_rate))
    for rate, margin in rates[:_THRESHOLDS]:
        span, life, over_life = _span(rate, _percent), "", margin.break_even_over_life
        if over_life and over_life.is_shown and abs(over_life.at - rate.at) > 0.005:
            life = f" Over the assumed life, {_span(over_life, _percent)}."
        elif over_life and over_life.is_shown:  # The answer quotes this one.
            span = _span(over_life, _percent)
        yield f"Break-even: {_who_wins(rate, margin, group)} above a repeat rate of {span}.{life}"
    lives = [(c, m) for m in group.margins for c in m.winner_changes if c.is_shown]
    lives.sort(key=lambda found: abs(math.log(found[0].at / traffic.requests)))
    for change, margin in lives[:_THRESHOLDS]:
        when = f"once a process has served {_span(change, roughly, ' requests')}"
        yield f"{_who_wins(change, margin, group)} {when}."


def _no_default(outcome: Outcome, baseline: Margin | None) -> Iterator[str]:
    others, leader = outcome.best[1:], f"`{outcome.leader}`"
    if not (others or (baseline and outcome.unlinked)):
        yield f"{outcome.reason}."
        return
    yield f"{NOT_ENOUGH} for one default."
    yield f"{leader} leads{f', and is {_gain(baseline)}' if baseline else ' so far'}."
    open_caches = {cache.backend for cache in outcome.open_caches}
    single = {margin.backend for margin in outcome.margins if margin.low is None}
    close = [name for name in others if name not in open_caches]
    if measured := [name for name in close if name not in single]:
        yield f"{listed(measured)} may be as fast."
    if once := [name for name in close if name in single]:
        yield f"Runs of one round cannot rule out {listed(once, 'or')}."
    if outcome.open_caches:
        yield from _open_caches(outcome.open_caches)
    if outcome.unlinked:
        yield f"Nobody has compared it with {listed(outcome.unlinked, 'or', most=1)}."


def _open_caches(caches: Sequence[OpenCache]) -> Iterator[str]:
    cache = caches[0]
    needs = f", and it would need about {cache.wins_from:,} to win" if cache.wins_from else ""
    shown = f"{cache.at_least:,} to {cache.at_most:,}" if cache.at_most else f"{cache.at_least:,}"
    yield (
        f"The winner depends on how many shapes the cache of `{cache.backend}` holds: "
        f"runs have shown {shown}{needs}."
    )
    if not (cache.at_most or cache.can_learn_more):
        yield "`--shape-cache` can show no more on this corpus; one with more shapes may."
    if others := [other.backend for other in caches[1:]]:
        yield f"The same goes for {listed(others)}."


def _gain(margin: Margin) -> str:
    interval = f" ({times(margin.low)}–{times(margin.high)})" if margin.low and margin.high else ""
    return f"{times(margin.ratio)}× faster than `{margin.backend}`{interval}"


def _elsewhere(overall: Overall) -> Iterator[str]:
    places = defaultdict(list)
    for hardware, name in overall.instead.items():
        is_untried = bool(overall.default) and hardware in overall.leader_not_run_on
        places[name, is_untried].append(hardware)
    for (name, is_untried), kinds in islice(places.items(), 3):
        more = [f"{len(kinds) - 2} more kinds of hardware"] if kinds[3:] else kinds[2:]
        where = joined([*kinds[:2], *more], "and")
        if is_untried:
            yield f"It has not been measured on {where}, where `{name}` is the best so far."
        else:
            yield f"On {where}, use `{name}`."


def _exceptions(outcome: Outcome, traffic: Traffic) -> Iterator[str]:
    """Name the nearest traffic, in each direction, at which a rival is shown to take over."""
    rates = [(m.break_even_over_life, m.backend) for m in outcome.margins]
    lives = [(change, m.backend) for m in outcome.margins for change in m.winner_changes]
    for crossings, assumed, above, below, show in (
        (rates, traffic.repeat_rate, "above {} repeats", "below {} repeats", _percent),
        (lives, traffic.requests, _LONGER, _SHORTER, roughly),
    ):
        shown = [(c.at, c.cheaper_above == name, name) for c, name in crossings if c and c.is_shown]
        if later := min(((at, n) for at, wins, n in shown if wins and at > assumed), default=None):
            yield f"`{later[1]}` wins {above.format(show(later[0]))}"
        earlier = [(at, name) for at, wins, name in shown if not wins and at < assumed]
        if earlier:
            at, name = max(earlier)
            yield f"`{name}` wins {below.format(show(at))}"


def _who_wins(crossing: Crossing, margin: Margin, group: Group) -> str:
    loser = group.leader if crossing.cheaper_above == margin.backend else margin.backend
    return f"`{crossing.cheaper_above}` beats `{loser}`"


def _span(crossing: Crossing, show: Callable[[float], str], unit: str = "") -> str:
    if crossing.low is None or crossing.high is None:
        return show(crossing.at) + unit
    return f"{show(crossing.at)}{unit} ({show(crossing.low)} to {show(crossing.high)})"


def _percent(share: float) -> str:
    return f"{share:.1%}"
