"""The order of requests within a round."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from bench._record.header import Round
from bench._record.scenarios import (
    NOVEL,
    REPEAT,
    RESTART,
    RESTART_SEEN,
    RESTART_UNSEEN,
    REVISIT,
    SEEN_SHAPE,
)

_T = TypeVar("_T")


@dataclass(frozen=True)
class Request:
    scenario: str
    sentence: str
    after: str | None = None
    """The sentence that the process must have met already."""
    visit: int = 0


Turn = tuple[Request, ...]
"""What one worker does before the next has its turn."""


def main_turns(round_: Round, scenarios: Sequence[str]) -> list[Turn]:
    turns: list[Turn] = [
        (Request(NOVEL, sentence), Request(REPEAT, sentence, after=sentence))
        if REPEAT in scenarios
        else (Request(NOVEL, sentence),)
        for sentence in round_.novel
    ]
    if REVISIT in scenarios:
        turns += [(Request(REVISIT, sentence, after=sentence),) for sentence in round_.novel]
    return turns + [(Request(SEEN_SHAPE, twin.sentence, after=twin.of),) for twin in round_.twins]


def restart_turns(round_: Round, scenarios: Sequence[str]) -> list[Turn]:
    if RESTART not in scenarios:
        return []
    unseen = [Request(RESTART_UNSEEN, round_.restart_unseen)] if round_.restart_unseen else []
    return [(Request(RESTART_SEEN, round_.novel[0]), *unseen)]


def primers(step: Request, history: Sequence[str], spacer: str) -> list[str]:
    """Return what a process must speak first for `step` to measure what its name says.

    That is nothing, unless the run was resumed or the round is too short to separate visits.
    """
    if step.after is None:
        return []
    if step.scenario == REPEAT:
        return [] if history[-1] == step.after else [step.after]
    if step.after not in history:
        return [step.after, spacer]
    return [spacer] if history[-1] == step.after else []


def balanced(items: Sequence[_T], index: int) -> list[_T]:
    """Rotate, and mirror every other time: AB, BA, BA, AB. Steady drift then cancels."""
    shift = index // 2 % len(items) if items else 0
    rotated = [*items[shift:], *items[:shift]]
    return rotated[::-1] if index % 2 else rotated
