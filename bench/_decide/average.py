"""Averages ratios over groups of runs. Each group counts once, however many runs it has."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

from bench._analysis.stats.ratio import Estimate
from bench._decide.network import Network
from bench._decide.observation import Observation
from bench._judge.choosing import Ratios


class Average:
    """Nothing is chained across groups: a ratio on one GPU says nothing of another GPU's."""

    def __init__(self, groups: Iterable[tuple[Ratios, Iterable[str]]]) -> None:
        """Each group comes with the names of its backends."""
        self._groups: dict[str, list[Ratios]] = defaultdict(list)
        places = defaultdict(list)
        for group, names in groups:
            for name in names:
                self._groups[name].append(group)
                linked = group.linked(name)
                places[name].append((linked.index(name) + 0.5) / len(linked))
        self._place = {name: fmean(own) for name, own in places.items()}
        self._known: dict[tuple[str, str, int], Estimate | None] = {}
        self._linked: dict[str, list[str]] = {}

    def linked(self, name: str) -> list[str]:
        if name not in self._linked:
            others = dict.fromkeys(n for group in self._groups[name] for n in group.linked(name))
            self._linked[name] = sorted(others, key=self._place.__getitem__) or [name]
        return self._linked[name]

    def ratio(self, first: str, second: str, rivals: int = 1) -> Estimate | None:
        if (key := (first, second, rivals)) not in self._known:
            groups = min(self._groups[first], self._groups[second], key=len)
            found = {group: ratio for group in groups if (ratio := group.ratio(first, second))}
            self._known[key] = _average(_counting(found), found, *key)
        return self._known[key]


def _counting(found: dict[Ratios, Estimate]) -> list[Ratios]:
    """Groups with no interval count only where they are most of the data."""
    known = [group for group, ratio in found.items() if ratio.interval]
    rounds = sum(found[group].degrees + 1 for group in known)
    return known if rounds >= len(found) - len(known) else list(found)


def _average(
    groups: Sequence[Ratios], found: dict[Ratios, Estimate], first: str, second: str, rivals: int
) -> Estimate | None:
    if len(groups) < 2:
        return groups[0].ratio(first, second, rivals) if groups else None
    parts = [Observation.of_ratio(found[group], first, second) for group in groups]
    return Network(parts, is_average=True).ratio(first, second, rivals)
