"""How many rounds and sentences a run has."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bench._api.errors import InputError
from bench._record.header import Settings
from bench._record.scenarios import REPEAT, RESTART, REVISIT, SEEN_SHAPE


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
_MOST_ROUNDS = 30


@dataclass(frozen=True)
class Pace:
    """Seconds that all variants together took in a pilot, on a sentence of average length."""

    start: float
    novel: float
    repeat: float
    wait: float
    """For the workers to fall quiet after a turn."""

    def seconds(self, size: Size, scenarios: Sequence[str]) -> float:
        # Without a pilot for them, revisits and twins are priced as the dearer novel turn.
        turns = 1 + (REVISIT in scenarios) + (SEEN_SHAPE in scenarios) / 2
        sentence = turns * (self.novel + self.wait) + self.repeat * (REPEAT in scenarios)
        restart = (self.start + 2 * self.novel) * (RESTART in scenarios)
        return size.rounds * (self.start + self.wait + restart + size.sentences * sentence)


def asked_size(settings: Settings) -> Size:
    default = QUICK if settings.quick else STANDARD
    return Size(settings.processes or default.rounds, settings.sentences or default.sentences)


def fit_corpus(settings: Settings, available: int, corpus: str, size: Size) -> Size:
    """Shrink whichever count the user left open until no sentence is needed twice."""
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


def fit_budget(settings: Settings, available: int, pace: Pace, seconds: float) -> Size:
    """Return the largest size that fits the time, or the smallest if none does."""
    sizes = [
        Size(settings.processes or size.rounds, settings.sentences or size.sentences)
        for size in _growing_sizes(available)
    ]
    fitting = [
        size
        for size in sizes
        if size.total <= available and pace.seconds(size, settings.scenarios or ()) <= seconds
    ]
    return fitting[-1] if fitting else Size(settings.processes or 1, settings.sentences or 1)


def _growing_sizes(available: int) -> Iterator[Size]:
    """Rounds lead, since they are what narrows an interval."""
    rounds = sentences = 1
    while sentences <= available:
        yield Size(rounds, sentences)
        if rounds < min(sentences + 2, _MOST_ROUNDS):
            rounds += 1
        else:
            sentences += 1
