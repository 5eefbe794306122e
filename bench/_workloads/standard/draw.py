"""Deals sentences to rounds. None is dealt twice, since caches and servers outlive a worker."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from bench._plan.pool import Utterance
from bench._plan.size import Size
from bench._plan.turns import Turn, main_turns, restart_turns
from bench._record.header import Plan, Round, Twin
from bench._record.scenarios import RESTART, SEEN_SHAPE
from bench._record.settings import Checks, Settings

# How far to look past a sentence whose shape the round already has.
_LOOKAHEAD = 100
_MOST_PROBED = 20_000
_TRANSCRIBED = 24
"""About 400 words, so that one error is a quarter of a percent."""


def draw_plan(
    pool: Iterable[Utterance],
    reserved: Sequence[Utterance],
    size: Size,
    settings: Settings,
    search_limit: int,
    *,
    in_blocks: bool = False,
) -> Plan:
    """The pool must hold enough for the novel samples."""
    deck = _Deck(pool)
    wants_few = settings.checks.fidelity == "few" and not settings.checks.transcribe
    novel = [_draw_novel(deck, reserved, size.sentences) for _ in range(size.rounds)]
    rounds = [Round(novel=tuple(u.id for u in drawn)) for drawn in novel]
    scenarios = settings.amount.scenarios or ()
    for index, drawn in enumerate(novel[:1] if in_blocks else novel):
        if RESTART in scenarios and (unseen := _draw_unseen(deck, drawn, reserved)):
            rounds[index] = replace(rounds[index], restart_unseen=unseen.id)
    if SEEN_SHAPE in scenarios:
        twins = _draw_twins(deck, novel, search_limit)
        rounds = [replace(r, twins=tuple(found)) for r, found in zip(rounds, twins, strict=True)]
    # A run with a deadline is sure of its first round alone.
    sure = 1 if settings.amount.deadline_s and wants_few else len(rounds)
    turns = [
        t for r in rounds[:sure] for t in (*main_turns(r, scenarios), *restart_turns(r, scenarios))
    ]
    candidates = [utterance for drawn in novel[:sure] for utterance in drawn]
    plan = Plan(
        reserved=tuple(utterance.id for utterance in reserved),
        rounds=tuple(rounds),
        scored=choose_scored(candidates, settings.checks, turns),
    )
    if seconds := settings.amount.shape_cache_s:  # Preparing sentences takes time too.
        limit = min(search_limit * math.ceil(seconds / 60), _MOST_PROBED)
        plan = _with_shape_probe(plan, deck, reserved, limit)
    return plan


class _Deck:
    def __init__(self, pool: Iterable[Utterance]) -> None:
        self._unseen = iter(pool)
        self._passed: dict[str, Utterance] = {}
        self.dealt: list[Utterance] = []

    def peek(self, limit: int) -> Iterator[Utterance]:
        """Yield up to `limit` of the utterances that are not yet dealt, in order."""
        passed = list(itertools.islice(self._passed.values(), limit))
        yield from passed
        for utterance in itertools.islice(self._unseen, limit - len(passed)):
            self._passed[utterance.id] = utterance
            yield utterance

    def deal(self, utterance: Utterance) -> Utterance:
        self.dealt.append(self._passed.pop(utterance.id))
        return utterance


def _draw_novel(deck: _Deck, reserved: Sequence[Utterance], count: int) -> list[Utterance]:
    drawn: list[Utterance] = []
    met = _shapes(reserved)
    for _ in range(count):
        fresh = (u for u in deck.peek(_LOOKAHEAD) if _shape(u) not in met)
        drawn.append(deck.deal(next(fresh, None) or next(deck.peek(1))))
        met.add(_shape(drawn[-1]))
    return drawn


def _draw_unseen(
    deck: _Deck, drawn: Sequence[Utterance], reserved: Sequence[Utterance]
) -> Utterance | None:
    """Find a new shape of about the size of the round's first sentence, which is the seen one."""
    met = _shapes([*drawn, *reserved])
    fresh = [u for u in deck.peek(16) if _shape(u) not in met]
    nearest = min(fresh, key=lambda u: abs(_shape(u) - _shape(drawn[0])), default=None)
    return nearest and deck.deal(nearest)


def _with_shape_probe(plan: Plan, deck: _Deck, reserved: Sequence[Utterance], limit: int) -> Plan:
    """Take a sentence of each shape that the last round does not have, from other rounds too."""
    last = plan.rounds[-1]
    own = [u for u in deck.dealt if u.id in (*last.novel, last.restart_unseen)]
    spare = list(deck.peek(limit))
    by_shape: dict[int | None, Utterance] = {}
    for utterance in (*spare, *deck.dealt):
        if not utterance.prepared.continuation:
            by_shape.setdefault(utterance.stock_length, utterance)
    taken = {None, *_shapes([*own, *reserved])}
    probed = [utterance.id for shape, utterance in by_shape.items() if shape not in taken]
    return replace(plan, shape_probe=tuple(probed), has_more_shapes=len(spare) == limit)


def _draw_twins(deck: _Deck, novel: Sequence[Sequence[Utterance]], limit: int) -> list[list[Twin]]:
    """Find twins for up to half of each round's sentences."""
    wanted = (len(novel[0]) + 1) // 2
    twins: list[list[Twin]] = [[] for _ in novel]
    anchors: dict[int | None, list[tuple[list[Twin], Utterance]]] = {}
    for found, drawn in zip(twins, novel, strict=True):
        for anchor in (u for u in drawn if not u.prepared.continuation):
            anchors.setdefault(anchor.stock_length, []).append((found, anchor))
    anchors.pop(None, None)
    for utterance in deck.peek(limit if anchors else 0):
        # Text that is spoken in parts has the shapes of its parts, and not that of their sum.
        waiting = [] if utterance.prepared.continuation else anchors.get(utterance.stock_length, [])
        while waiting:
            found, anchor = waiting.pop()
            if len(found) < wanted and utterance.prepared.input != anchor.prepared.input:
                found.append(Twin(sentence=deck.deal(utterance).id, of=anchor.id))
                break
        if all(len(found) == wanted for found in twins):
            break
    # In the anchors' order, so that the first twin need not follow its own anchor's revisit.
    orders = ([anchor.id for anchor in drawn] for drawn in novel)
    return [
        [twin for anchor in order for twin in found if twin.of == anchor]
        for found, order in zip(twins, orders, strict=True)
    ]


def choose_scored(
    novel: Sequence[Utterance], checks: Checks, turns: Iterable[Turn] = ()
) -> tuple[str, ...]:
    """Every scenario among the `turns` gets a scored sentence, since each is a path of its own."""
    if (mode := checks.fidelity) == "none":
        return ()
    few = [*novel[: _TRANSCRIBED if checks.transcribe else 2], max(novel, key=_shape)]
    chosen = [u.id for u in (novel if mode == "all" else few)]
    asked = defaultdict(list)
    for request in itertools.chain.from_iterable(turns):
        asked[request.scenario].append(request.sentence)
    for sentences in asked.values():
        if mode == "all":
            chosen += sentences
        elif set(chosen).isdisjoint(sentences):
            chosen.append(sentences[0])
    return tuple(dict.fromkeys(chosen))


def _shape(utterance: Utterance) -> int:
    return utterance.stock_length or utterance.prepared.length


def _shapes(utterances: Iterable[Utterance]) -> set[int]:
    return set(map(_shape, utterances))
