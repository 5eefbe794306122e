"""What was sent to servers that outlive a run. They may answer it from a cache ever after."""

import itertools
import secrets
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from bench._api.cache import Cache, fingerprint
from bench._corpus.corpus import sentence_id
from bench._plan.setup import Setup
from bench._plan.size import asked_size, has_open_rounds, usual_size
from bench._record.events import Failure, Level
from bench._record.header import Header
from bench._record.record import Record
from bench._runner.measure.context import ReadyVariant

_REMEMBERED = 20_000
_MOST_SEEDS = 300
_MOST_SORTED = 120_000
"""Trying a seed sorts the corpus. A large one needs few tries anyway."""
_SPARE = 1.25
"""A draw passes over some sentences, and so reaches further than its size."""


@dataclass(frozen=True)
class SentSentences:
    """The hashes of the sentences that one server was sent from this machine, oldest first."""

    path: Path

    def read(self) -> list[str]:
        try:
            return self.path.read_text(encoding="ascii").split()
        except (OSError, ValueError):
            return []

    def add(self, names: Iterable[str]) -> None:
        new = dict.fromkeys(names)
        self._write([*(name for name in self.read() if name not in new), *new][-_REMEMBERED:])

    def remove(self, names: set[str]) -> None:
        self._write([name for name in self.read() if name not in names])

    def _write(self, kept: list[str]) -> None:
        with suppress(OSError):  # The next run then has only its random seed to go by.
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.write_text("\n".join(kept), encoding="ascii")


def sent_to_servers(variants: Iterable[ReadyVariant], cache: Cache) -> dict[str, SentSentences]:
    return {
        ready.label: SentSentences(
            cache.root / "sent" / fingerprint(ready.device.address or ready.label)
        )
        for ready in variants
        if not ready.host.is_started_by_run
    }


def with_sent_before(header: Header, servers: Mapping[str, SentSentences]) -> Header:
    """Note which of the run's novel sentences each server was sent before, and remember them."""
    novel = [name for round_ in header.plan.rounds for name in round_.novel]
    earlier = {label: set(sent.read()) for label, sent in servers.items()}
    for sent in servers.values():
        sent.add(header.plan.sentence_ids())
    variants = (
        replace(v, sent_before=tuple(name for name in novel if name in earlier.get(v.label, ())))
        for v in header.variants
    )
    return replace(header, variants=tuple(variants))


def forget_unsent(planned: Header, record: Record, servers: Mapping[str, SentSentences]) -> None:
    """A run that stopped early leaves the rest of its sentences new."""
    played = replace(record.header.plan, scored=())
    if not record.all(Failure):  # A level that failed leaves no list of what it sent.
        sent = (name for level in record.all(Level) for name in level.sentences)
        played = replace(played, under_load=tuple(sent))
    unsent = set(planned.plan.sentence_ids()) - set(played.sentence_ids())
    for variant in (v for v in planned.variants if v.label in servers and unsent):
        servers[variant.label].remove(unsent - set(variant.sent_before))


def with_own_seed(setup: Setup, servers: Sequence[SentSentences]) -> Setup:
    """Choose a seed whose sentences the servers were never sent, or else were sent longest ago."""
    if not (servers and setup.settings.seed_is_open and setup.workload.draws_by_seed):
        return setup
    recency = {name: place for sent in servers for place, name in enumerate(sent.read(), 1)}
    size = asked_size(setup.settings)
    rounds = usual_size(setup.settings).rounds if has_open_rounds(setup.settings) else size.rounds
    reach = round(_SPARE * rounds * size.sentences)
    tried: list[tuple[int, Setup]] = []
    for _ in range(min(_MOST_SEEDS, 1 + _MOST_SORTED // len(setup.corpus.sentences))):
        other = setup.reseeded(1 + secrets.randbelow(999_999))
        first = itertools.islice(other.workload.order(other.corpus), reach)
        tried.append((sum(recency.get(sentence_id(sentence), 0) for sentence in first), other))
        if not tried[-1][0]:
            break
    return min(tried, key=lambda each: each[0])[1]
