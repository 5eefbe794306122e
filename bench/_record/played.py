"""Cuts the rounds that a deadline shortened or dropped down to what was asked of the backends."""

from collections.abc import Sequence

from msgspec.structs import replace

from bench._record.events import Event, Miss, Process, Sample, Skip, Stopped
from bench._record.header import Header, Round


def as_played(header: Header, events: Sequence[Event], *, between_rounds: bool = False) -> Header:
    """The rest of the plan is then not taken for work that is missing."""
    has_stopped = any(isinstance(event, Stopped) for event in events)
    if not (has_stopped or header.settings.amount.deadline_s):
        return header
    asked = {e.sentence for e in events if isinstance(e, Sample | Miss | Skip)}
    last = max((event.round for event in events if isinstance(event, Process)), default=0)
    over = last + (has_stopped or between_rounds)
    rounds = tuple(_asked_of(round_, asked) for round_ in header.plan.rounds[:over])
    if not has_stopped:
        rounds += header.plan.rounds[over:]
        return replace(header, plan=replace(header.plan, rounds=rounds))
    timed = sum(bool(round_.novel) for round_ in rounds)
    sentences = max((len(round_.novel) for round_ in rounds), default=0)
    return replace(
        header,
        plan=replace(header.plan, rounds=rounds),
        settings=header.settings.changed(
            processes=timed or 1, sentences=sentences or header.settings.amount.sentences
        ),
    )


def _asked_of(round_: Round, asked: set[str]) -> Round:
    return replace(
        round_,
        novel=tuple(name for name in round_.novel if name in asked),
        twins=tuple(twin for twin in round_.twins if twin.sentence in asked),
        restart_unseen=round_.restart_unseen if round_.restart_unseen in asked else None,
    )
