"""What was sent to functions, programs and servers, which may answer it from a cache ever after."""

import itertools
import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from msgspec.structs import replace

from bench._api.cache import Cache, fingerprint
from bench._corpus.corpus import sentence_id
from bench._plan.setup import Setup
from bench._plan.size import usual_size
from bench._record.events import Failure, Level
from bench._record.header import Header
from bench._record.record import Record
from bench._runner.measure.context import ReadyVariant

_REMEMBERED = 200_000
_MOST_SEEDS = 300
_MOST_SORTED = 120_000
"""Trying a seed sorts the corpus. A large one needs few tries anyway."""
_SPARE = 1.25
"""A draw passes over some sentences, and so reaches further than its size."""


@dataclass(frozen=True)
class SentSentences:
    """The hashes of the sentences that one backend was sent from this machine, oldest first."""

    path: Path

    def read(self) -> list[str]:
        try:
            return self.path.read_text(encoding="ascii").split()
        except (OSError, ValueError):
            return []

    def add(self, names: Iterable[str]) -> None:
        new = dict.fromkeys(names)
        self._change(lambda old: [*(name for name in old if name not in new), *new][-_REMEMBERED:])

    def remove(self, names: set[str]) -> None:
        self._change(lambda old: [name for name in old if name not in names])

    def _change(self, changed: Callable[[list[str]], list[str]]) -> None:
        with suppress(OSError):  # The next run then has only its random seed to go by.
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(self.path.with_suffix(".lock")):
                partial = self.path.with_suffix(".partial")
                partial.write_text("\n".join(changed(self.read())), encoding="ascii")
                partial.replace(self.path)


def sent_earlier(variants: Iterable[ReadyVariant], cache: Cache) -> dict[str, SentSentences]:
    return {
        ready.label: SentSentences(cache.root / "sent" / fingerprint(_place(ready)))
        for ready in variants
        if ready.variant.may_keep_answers
    }


def _place(ready: ReadyVariant) -> str:
    """All that runs in one folder may share a cache, at whatever revision."""
    option = ready.variant.spec.code_folder
    if option and ready.host.is_started_by_run:
        return str(Path(ready.variant.choice.options.get(option, ".")).resolve())
    return ready.device.address or ready.label


def with_sent_before(header: Header, lists: Mapping[str, SentSentences]) -> Header:
    """Note which of the run's novel sentences each backend was sent before, and remember them."""
    novel = [name for round_ in header.plan.rounds for name in round_.novel]
    novel += [*header.plan.under_load, *header.plan.conversed]
    earlier = {label: set(sent.read()) for label, sent in lists.items()}
    for sent in lists.values():
        sent.add(header.plan.sentence_ids())
    variants = (
        replace(v, sent_before=tuple(name for name in novel if name in earlier.get(v.label, ())))
        for v in header.variants
    )
    return replace(header, variants=tuple(variants))


def forget_unsent(planned: Header, record: Record, lists: Mapping[str, SentSentences]) -> None:
    """A run that stopped early leaves the rest of its sentences new."""
    played = replace(record.header.plan, scored=())
    if not record.all(Failure):  # A level that failed leaves no list of what it sent.
        sent = (name for level in record.all(Level) for name in level.sentences)
        played = replace(played, under_load=tuple(sent))
    unsent = set(planned.plan.sentence_ids()) - set(played.sentence_ids())
    for variant in (v for v in planned.variants if v.label in lists and unsent):
        lists[variant.label].remove(unsent - set(variant.sent_before))


def with_own_seed(setup: Setup, variants: Sequence[ReadyVariant], cache: Cache) -> Setup:
    """Choose a seed whose sentences were never sent, or else were sent longest ago."""
    lists = sent_earlier(variants, cache).values()
    if not (lists and setup.settings.text.seed_is_open and setup.planner.draws_by_seed):
        return setup
    recency = {name: place for sent in lists for place, name in enumerate(sent.read(), 1)}
    size = setup.planner.asked_size()
    rounds = usual_size(setup.settings).rounds if setup.planner.has_open_rounds else size.rounds
    reach = round(_SPARE * rounds * size.sentences * setup.planner.texts_for_a_sentence)
    tried: list[tuple[int, Setup]] = []
    # The usual seed makes runs comparable, but other machines may have sent its text to a server.
    seeds = [0] if all(ready.host.is_started_by_run for ready in variants) else []
    tries = min(_MOST_SEEDS, 1 + _MOST_SORTED // len(setup.corpus.sentences))
    for seed in (*seeds, *(1 + secrets.randbelow(999_999) for _ in range(tries))):
        other = setup.reseeded(seed)
        first = itertools.islice(other.planner.order(other.corpus), reach)
        tried.append((sum(recency.get(sentence_id(sentence), 0) for sentence in first), other))
        if not tried[-1][0] or (seed and setup.corpus.generate):  # The draw leaves out the sent.
            return other
    return min(tried, key=lambda each: each[0])[1]
