"""Cuts the plan of a run that stopped early down to what was asked of the backends."""

from collections.abc import Sequence

from msgspec.structs import replace

from bench._record.events import Event, Miss, Process, Sample, Skip, Stopped
from bench._record.header import Header, Round


def as_played(header: Header, events: Sequence[Event]) -> Header:
    """The rest of the plan is then not taken for work that is missing."""
    if not any(isinstance(event, Stopped) for event in events):
        return header
    asked = {e.sentence for e in events if isinstance(e, Sample | Miss | Skip)}
    begun = 1 + max((event.round for event in events if isinstance(event, Process)), default=0)
    rounds = tuple(_asked_of(round_, asked) for round_ in header.plan.rounds[:begun])
    timed = sum(bool(round_.novel) for round_ in rounds)
    sentences = max((len(round_.novel) for round_ in rounds), default=0)
    return replace(
        header,
        plan=replace(header.plan, rounds=rounds),
        settings=replace(
            header.settings, processes=timed or 1, sentences=sentences or header.settings.sentences
        ),
    )


def _asked_of(round_: Round, asked: set[str]) -> Round:
    return replace(
        round_,
        novel=tuple(name for name in round_.novel if name in asked),
        twins=tuple(twin for twin in round_.twins if twin.sentence in asked),
        restart_unseen=round_.restart_unseen if round_.restart_unseen in asked else None,
    )
