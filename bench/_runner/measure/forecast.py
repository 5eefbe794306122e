"""Estimates the time left from the work done so far."""

from collections import defaultdict

Kind = tuple[str, str]
"""A variant's label, and what it does: "start" or a scenario."""


class Forecast:
    """Each kind of work has its own pace: one backend may be ten times slower on novel text."""

    def __init__(self) -> None:
        self._left: dict[Kind, float] = defaultdict(float)
        self._units: dict[Kind, float] = defaultdict(float)
        self._seconds: dict[Kind, float] = defaultdict(float)

    def expect(self, kind: Kind, units: float) -> None:
        self._left[kind] += units

    def observe(self, kind: Kind, units: float, seconds: float) -> None:
        self._left[kind] = max(0.0, self._left[kind] - units)
        self._units[kind] += units
        self._seconds[kind] += seconds

    def cancel(self, label: str) -> None:
        self._left = defaultdict(float, {k: n for k, n in self._left.items() if k[0] != label})

    def seconds_left(self) -> float | None:
        total = 0.0
        for kind, units in self._left.items():
            pace = self._pace(kind)
            if pace is None and units:
                return None
            total += units * (pace or 0)
        return total

    def seconds_for(self, kind: Kind, units: float) -> float:
        return units * (self._pace(kind) or 0)

    def share_done(self) -> float:
        spent, left = sum(self._seconds.values()), self.seconds_left()
        return spent / (spent + left) if spent and left is not None else 0.0

    def _pace(self, kind: Kind) -> float | None:
        is_start = kind[1] == "start"
        alike = [known for known in self._units if (known[1] == "start") == is_start]
        for kinds in (
            [k for k in alike if k == kind],
            [k for k in alike if k[0] == kind[0]],
            alike,
        ):
            if units := sum(self._units[known] for known in kinds):
                return sum(self._seconds[known] for known in kinds) / units
        return None
