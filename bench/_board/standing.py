"""How one run stands among those on like hardware, and what sets it apart."""

import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from bench._board.entries import ELSEWHERE, Entry, Work, entries_of
from bench._board.tables import without_wild
from bench._digest.digest import Digest
from bench._record.scenarios import NOVEL

_USUAL = 1.25
"""Machines of one kind differ by this factor, whatever a few runs happen to show."""
_LIKE_LENGTH, _ENOUGH_PEERS = 1.15, 3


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
        return statistics.median(map(_rtf, self.peers)) if self.peers else None

    @property
    def ratio(self) -> float | None:
        usual = self.usual_rtf
        return _rtf(self.entry) / usual if usual else None

    @property
    def is_unusual(self) -> bool:
        return bool(self.peers) and _side(_rtf, self.entry, self.peers) != 0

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
        return Standing(entry, why_none="no other run on like hardware has this backend")
    texts = {
        of.text for other in peers if (of := Work.of(other.run))._replace(text=work.text) == work
    }
    if not (peers := [other for other in peers if Work.of(other.run) == work]):
        theirs = f"other text: {', '.join(sorted(texts)[:3])}" if texts else "other weights"
        return Standing(entry, why_none=f"the runs on like hardware have {theirs}")
    twins = [p for p in peers if (p.hardware, p.threads) == (entry.hardware, entry.threads)]
    is_enough = len(twins) >= min(_ENOUGH_PEERS, len(peers) / 2)
    peers = without_wild(twins if twins and is_enough else peers)
    # A cost may follow the text's length, or be the same for each request. The verdict must hold
    # either way, which it always does on sentences of like length.
    lengths = _length(entry) / statistics.median(map(_length, peers))
    is_alike = 1 / _LIKE_LENGTH <= lengths <= _LIKE_LENGTH
    if not is_alike and _side(_rtf, entry, peers) != _side(_request_ms, entry, peers):
        why = f"its sentences are {lengths:.1f} times as long as theirs. Run more of them"
        return Standing(entry, why_none=why)
    return Standing(entry, peers)


def _side(of: Callable[[Entry], float], entry: Entry, peers: Sequence[Entry]) -> int:
    """Return 1 or -1 if it is far from the median, and outside what most of its peers show."""
    theirs, edge = sorted(map(of, peers)), len(peers) // 10
    usual = statistics.median(theirs)
    least, most = min(theirs[edge], usual / _USUAL), max(theirs[-1 - edge], usual * _USUAL)
    return (of(entry) > most) - (of(entry) < least)


def _rtf(entry: Entry) -> float:
    return entry.rtf


def _request_ms(entry: Entry) -> float:
    return entry.variant.mean_ms(NOVEL) or 0


def _length(entry: Entry) -> float:
    return _request_ms(entry) / _rtf(entry)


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
