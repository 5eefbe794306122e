"""How one run stands among those on like hardware, and what sets it apart."""

import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bench._board.entries import ELSEWHERE, Entry, Work, entries_of
from bench._board.tables import without_wild
from bench._digest.digest import Digest

_USUAL = 1.25
"""Machines of one kind differ by this factor, whatever a few runs happen to show."""
_ENOUGH_PEERS = 3


@dataclass(frozen=True)
class Difference:
    what: str
    own: str
    usual: str


@dataclass(frozen=True)
class Standing:
    entry: Entry
    peers: Sequence[Entry] = ()
    why_none: str = ""

    @property
    def usual_rtf(self) -> float | None:
        return statistics.median(self._rtfs) if self.peers else None

    @property
    def ratio(self) -> float | None:
        usual = self.usual_rtf
        return (self.entry.figures.rtf or 0) / usual if usual else None

    @property
    def is_unusual(self) -> bool:
        """It is far from the median, and outside what most of its peers show."""
        if (ratio := self.ratio) is None:
            return False
        rtfs, edge = sorted(self._rtfs), len(self.peers) // 10
        is_inside = rtfs[edge] <= (self.entry.figures.rtf or 0) <= rtfs[-1 - edge]
        return not (is_inside or 1 / _USUAL <= ratio <= _USUAL)

    @property
    def differences(self) -> list[Difference]:
        """Return the facts in which it is unlike most of its peers."""
        own, theirs = _facts(self.entry), [_facts(peer) for peer in self.peers]
        found = []
        for name in dict.fromkeys(name for facts in (own, *theirs) for name in facts):
            values, value = (
                Counter(facts.get(name, "none") for facts in theirs),
                own.get(name, "none"),
            )
            if values and values[value] < len(theirs) / 3:
                found.append(Difference(name, value, values.most_common(1)[0][0]))
        return found

    @property
    def _rtfs(self) -> list[float]:
        return [peer.figures.rtf or 0 for peer in self.peers]


def standings(mine: Digest, runs: Iterable[Digest]) -> list[Standing]:
    others = [e for e in entries_of(r for r in runs if r.run_id != mine.run_id) if not e.why_barred]
    return [_standing(entry, others) for entry in entries_of([mine])]


def _standing(entry: Entry, others: Sequence[Entry]) -> Standing:
    if why := entry.why_barred:
        return Standing(entry, why_none=why)
    if entry.hardware == ELSEWHERE:
        return Standing(entry, why_none="the hardware of a server that was running is not known")
    work = Work.of(entry.run)
    if not (peers := [other for other in others if other.chip == entry.chip]):
        return Standing(entry, why_none=f"no other run is on like hardware, {entry.chip}")
    if not (peers := [other for other in peers if _backend(other) == _backend(entry)]):
        return Standing(entry, why_none="no run on like hardware has this backend")
    texts = {
        of.text for other in peers if (of := Work.of(other.run))._replace(text=work.text) == work
    }
    if not (peers := [other for other in peers if Work.of(other.run) == work]):
        theirs = f"other text: {', '.join(sorted(texts)[:3])}" if texts else "other weights"
        return Standing(entry, why_none=f"the runs on like hardware have {theirs}")
    twins = [p for p in peers if (p.hardware, p.threads) == (entry.hardware, entry.threads)]
    is_enough = len(twins) >= min(_ENOUGH_PEERS, len(peers) / 2)
    return Standing(entry, without_wild(twins if twins and is_enough else peers))


def _backend(entry: Entry) -> object:
    """Threads and variables are what a user may have set wrongly, so they part no peers."""
    choice = entry.variant.choice
    own = {
        "threads",
        *(
            name.removeprefix("env.")
            for name in (choice.options if choice else ())
            if name.startswith("env.")
        ),
    }
    return [fact for fact in entry.identity if fact[0] not in own]


def _facts(entry: Entry) -> dict[str, str]:
    run, variant, machine = entry.run, entry.variant, entry.run.machine
    options = variant.choice.options if variant.choice else {}
    return {
        "threads": str(variant.threads),
        "cores": str(machine.cores),
        **({"CPU quota": f"{machine.cpu_quota:g} cores"} if machine.cpu_quota else {}),
        "other work on the machine": "yes" if run.was_noisy or run.disturbances else "no",
        **machine.environment,
        **{k.removeprefix("env."): v for k, v in options.items() if k.startswith("env.")},
        **variant.versions,
        **({"driver": variant.driver} if variant.driver else {}),
        **({"processor": machine.cpu} if entry.is_on_gpu else {}),
        "system": machine.system.partition(" ")[0],
        "--cache": run.cache,
        "bench": run.tool_version,
    }
