"""How many rounds and sentences a run has."""

from dataclasses import dataclass

from bench._api.errors import InputError
from bench._record.header import Settings


@dataclass(frozen=True)
class Size:
    rounds: int
    sentences: int

    @property
    def total(self) -> int:
        return self.rounds * self.sentences

    def __str__(self) -> str:
        rounds = f"{self.rounds} round{'s' * (self.rounds != 1)}"
        return f"{rounds} of {self.sentences} sentence{'s' * (self.sentences != 1)}"


STANDARD = Size(rounds=6, sentences=6)
QUICK = Size(rounds=4, sentences=2)
TUNING = Size(rounds=14, sentences=3)
_MOST_ROUNDS = 30
_BUDGET_FOR_A_SENTENCE_S = 150
"""A short budget gets short rounds, since more rounds are what narrows an interval."""


def has_open_rounds(settings: Settings) -> bool:
    """Whether the stopping rule says how many rounds there are."""
    is_counted = settings.processes or (settings.sentences and not settings.budget_s)
    is_plain = not (settings.replay or settings.shape_cache_s)
    return settings.is_tuning or bool(settings.deadline_s and is_plain and not is_counted)


def usual_size(settings: Settings) -> Size:
    return QUICK if settings.quick else STANDARD


def asked_size(settings: Settings) -> Size:
    """With open rounds, this is the most that the run may take."""
    usual = usual_size(settings)
    if settings.is_tuning:
        return Size(TUNING.rounds, settings.sentences or TUNING.sentences)
    if has_open_rounds(settings):
        affordable = max(
            QUICK.sentences, int((settings.deadline_s or 0) / _BUDGET_FOR_A_SENTENCE_S)
        )
        return Size(_MOST_ROUNDS, settings.sentences or min(usual.sentences, affordable))
    return Size(settings.processes or usual.rounds, settings.sentences or usual.sentences)


def fit_corpus(settings: Settings, available: int, corpus: str, size: Size) -> Size:
    """Shrink whichever count the user left open until no sentence is needed twice."""
    if size.total > available and has_open_rounds(settings):
        size = Size(max(QUICK.rounds, available // size.sentences), size.sentences)
    if size.total > available and not settings.sentences:
        size = Size(size.rounds, max(1, available // size.rounds))
    if size.total > available and not settings.processes:
        size = Size(max(1, available // size.sentences), size.sentences)
    if size.total > available:
        raise InputError(
            f"Each round needs new text: {size} take {size.total}, "
            f"and {corpus} has {available} that can be used.",
            "Lower --sentences or --processes, or use a larger corpus.",
        )
    return size
