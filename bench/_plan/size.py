"""How many rounds and sentences a run has."""

from dataclasses import dataclass

from bench._record.settings import Settings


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
BLOCK = 3
"""The sentences by which a long round grows."""


def usual_size(settings: Settings) -> Size:
    return QUICK if settings.amount.quick else STANDARD
