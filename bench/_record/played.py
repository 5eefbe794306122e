"""Turns the rounds that were planned under a deadline into those that were played."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from bench._record.events import Event, Miss, Process, Sample, Skip, Stopped
from bench._record.header import Header, Round


def as_played(header: Header, events: Sequence[Event], *, between_rounds: bool = False) -> Header:
    """The rest of the plan is then not taken for work that is missing."""
    has_stopped = any(isinstance(event, Stopped) for event in events)
    if not (has_stopped or header.settings.amount.deadline_s):
        return header
    round_of = {event.id: event.round for event in events if isinstance(event, Process)}
    asked = {e.sentence: round_of[e.process] for e in events if isinstance(e, Sample | Miss | Skip)}
    last, rounds = max(round_of.values(), default=0), header.plan.rounds
    if header.plan.has_long_rounds:
        rounds = _joined(rounds, asked, last)
    over = last + (has_stopped or between_rounds)
    played = tuple(_asked_of(round_, asked) for round_ in rounds[:over])
    if not has_stopped:
        return replace(header, plan=replace(header.plan, rounds=played + rounds[over:]))
    timed = sum(bool(round_.novel) for round_ in played)
    sentences = max((len(round_.novel) for round_ in played), default=0)
    return replace(
        header,
        plan=replace(header.plan, rounds=played),
        settings=header.settings.changed(
            processes=timed or 1, sentences=sentences or header.settings.amount.sentences
        ),
    )


def _joined(blocks: Sequence[Round], asked: Mapping[str, int], last: int) -> tuple[Round, ...]:
    """A round takes the first block that is left, and then any others that it was asked for."""
    left, rounds = list(blocks), list[Round]()
    while left and len(rounds) <= last:
        first, *others = left
        own = [b for b in others if any(asked.get(name) == len(rounds) for name in b.novel)]
        left = [block for block in others if block not in own]
        rounds.append(sum(own, first))
    return (*rounds, *left)


def _asked_of(round_: Round, asked: Mapping[str, int]) -> Round:
    return replace(
        round_,
        novel=tuple(name for name in round_.novel if name in asked),
        twins=tuple(twin for twin in round_.twins if twin.sentence in asked),
        restart_unseen=round_.restart_unseen if round_.restart_unseen in asked else None,
    )
