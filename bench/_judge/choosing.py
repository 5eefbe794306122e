"""Picks the winner from pairwise ratios, or says why there is none: for a run, a search or many."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from bench._analysis.lists import listed
from bench._analysis.stats.ratio import Estimate

NOT_ENOUGH = "not enough evidence"

_CHALLENGERS = 4
"""Each backend is held against this many of the cheapest. Few that they cannot beat are beaten."""
_FAR_BEHIND = 2.0


class Ratios(Protocol):
    def ratio(self, first: str, second: str, rivals: int = 1) -> Estimate | None:
        """Return the first's cost over the second's, if any runs link the two.

        The interval allows for the cheaper having been picked from that many `rivals`.
        """

    def linked(self, name: str) -> list[str]:
        """Return this backend and all that have a ratio with it, the cheaper ones first."""


@dataclass(frozen=True)
class Recommendation:
    default: str | None
    leader: str | None
    """The default, or failing one, the backend that is ahead so far."""
    reason: str
    best: Sequence[str] = ()
    """The leader, and then those linked to it that nothing beats, cheapest first."""
    unlinked: Sequence[str] = ()
    """Those that nothing beats, and that no runs link to the leader."""
    hinges_on: Sequence[str] = ()
    """Those that might win if their caches held more shapes than has been shown."""
    only_capacity_is_open: bool = False
    """If so, more rounds would change nothing."""


@dataclass(frozen=True)
class CacheDoubts:
    open: Collection[str]
    """The backends that would cost less if their caches held more than has been shown."""
    forgetful: Collection[str]
    """Those that were seen to forget shapes which the traffic's repeats may need."""
    at_worst_for: Callable[[str], Ratios]
    """Gives the ratios with both doubts settled against one backend."""


@dataclass(frozen=True)
class Contest:
    candidates: Sequence[str]
    """The baseline comes first. It stays in a tie."""
    min_effect: float
    had_rivals: bool
    """Whether any backend was barred."""

    def settle(self, ratios: Ratios, doubts: CacheDoubts) -> Recommendation:
        """A default must also win if what is not known of the caches goes against it."""
        shown = self.choose(ratios)
        leader = shown.leader
        if leader is None or not (doubts.open or leader in doubts.forgetful):
            return shown
        worst = doubts.at_worst_for(leader)
        threats = [
            name
            for name in self._rivals(leader, ratios)
            if self._verdict(worst, name, leader) not in ("slower", "same")
        ]
        if hinges_on := [name for name in threats if name in doubts.open]:
            best = list(dict.fromkeys([*shown.best, *hinges_on]))
            if shown.default is None:
                return replace(shown, best=best, hinges_on=hinges_on)
            doubt = f"the winner depends on how many shapes the cache of `{hinges_on[0]}` holds"
            flips = any(self._verdict(worst, name, leader) == "faster" for name in hinges_on)
            return Recommendation(
                None, leader, f"{NOT_ENOUGH}: {doubt}", best, (), hinges_on, flips
            )
        if threats and shown.default in doubts.forgetful:
            doubt = (
                f"`{leader}` beats `{threats[0]}` only if text is repeated before its cache "
                "forgets the shape; `bench run --replay` measures that on your log"
            )
            return Recommendation(None, leader, f"{NOT_ENOUGH}: {doubt}", [leader])
        return shown

    def choose(self, ratios: Ratios) -> Recommendation:
        if not self.candidates:
            return Recommendation(None, None, f"{NOT_ENOUGH}: no backend both ran and qualified")
        if len(self.candidates) == 1:
            (only,) = self.candidates
            if self.had_rivals:
                return Recommendation(only, only, "it is the only backend that qualifies", [only])
            lack = f"`{only}` was compared with nothing that differs"
            return Recommendation(None, only, f"{NOT_ENOUGH}: {lack}", [only])

        unbeaten = [name for name in self.candidates if not self._is_beaten(name, ratios)]
        best = self._ranked(unbeaten or self.candidates, ratios)
        leader = best[0]
        if not unbeaten:
            return Recommendation(
                None, leader, f"{NOT_ENOUGH}: the runs contradict one another", best
            )
        unlinked = [name for name in unbeaten if name not in best]
        best = self._without_long_shots(best, ratios)
        if unlinked:
            lack = f"no run compares `{leader}` with `{unlinked[0]}` on all that this traffic needs"
            return Recommendation(None, leader, f"{NOT_ENOUGH}: {lack}", best, unlinked)
        if len(best) == 1:
            return Recommendation(leader, leader, "it is the cheapest", best)
        first, *others = (name for name in unbeaten if name in best)
        if all(self._verdict(ratios, other, first) == "same" for other in others):
            tied = listed(others, most=len(others))
            reason = f"it is listed first, and costs the same as {tied}"
            return Recommendation(first, first, reason, [first, *others])
        rival = next((n for n in best[1:] if self._verdict(ratios, n, leader) != "same"), best[1])
        return Recommendation(
            None, leader, f"{NOT_ENOUGH}: `{leader}` and `{rival}` need more rounds", best
        )

    def _verdict(self, ratios: Ratios, first: str, second: str, rivals: int = 1) -> str | None:
        found = ratios.ratio(first, second, rivals)
        return found.verdict(self.min_effect) if found else None

    def _rivals(self, name: str, ratios: Ratios) -> list[str]:
        candidates = set(self.candidates) - {name}
        return [other for other in ratios.linked(name) if other in candidates]

    def _is_beaten(self, name: str, ratios: Ratios) -> bool:
        rivals = self._rivals(name, ratios)
        # The best of many rivals must beat the baseline by more than luck.
        is_baseline = name == self.candidates[0]
        among, challengers = (len(rivals), rivals) if is_baseline else (1, rivals[:_CHALLENGERS])
        return any(self._verdict(ratios, name, rival, among) == "slower" for rival in challengers)

    def _ranked(self, names: Sequence[str], ratios: Ratios) -> list[str]:
        """Order those that are linked to the first, which is the baseline's best where any is."""
        near_baseline = ratios.linked(self.candidates[0])
        anchor = next((name for name in near_baseline if name in names), names[0])
        found = {name: ratios.ratio(name, anchor) for name in names}
        costs = {anchor: 0.0} | {name: ratio.mean for name, ratio in found.items() if ratio}
        return sorted(costs, key=costs.__getitem__)

    def _without_long_shots(self, best: Sequence[str], ratios: Ratios) -> list[str]:
        """One with no interval that looked far behind holds up no decision."""
        found = {name: ratios.ratio(name, best[0]) for name in self._rivals(best[0], ratios)}
        far = {n for n, r in found.items() if r and not r.interval and r.ratio > _FAR_BEHIND}
        # With no other rival, the leader would win on that one round.
        return [name for name in best if name not in far or far == found.keys()]
