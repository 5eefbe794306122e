"""Measures of a plugin's own, and the probes and scorers that take them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from bench._api.engine import Device
from bench._api.output import Output

Values = Mapping[str, float | None]
"""By the key of each measure. None where there was no reading."""


@dataclass(frozen=True)
class Measure:
    """A number for each request. Reports show its mean over new sentences, and compare it."""

    key: str
    """Its name in JSON and CSV, such as "energy_j"."""
    title: str
    unit: str = ""
    better: Literal["lower", "higher"] = "lower"
    tolerance: float | None = None
    """Makes it a prediction of quality. A variant within this of its baseline keeps its score."""

    @property
    def sign(self) -> int:
        return 1 if self.better == "higher" else -1


@dataclass(frozen=True)
class ProbeContext:
    pid: int
    """The worker's."""
    device: Device


class Probe(ABC):
    """Watches one worker from outside, request by request. It runs in the runner: keep it light."""

    def __init__(self, context: ProbeContext) -> None:
        """Raise `Unavailable` if there is nothing to read here. The reason is reported."""
        self.context = context

    def begin(self) -> None:  # noqa: B027
        """A request is about to start."""

    def poll(self) -> None:  # noqa: B027
        """Called about ten times a second during a request."""

    @abstractmethod
    def end(self) -> Values:
        """Return the request's readings."""


class Scorer(ABC):
    """Judges outputs between rounds, in a worker of its own. Load models in `__init__`."""

    @abstractmethod
    def score(self, text: str, output: Output, reference: Output | None) -> Values:
        """`reference` is the reference backend's rendering of the same text, if there is one."""


@dataclass(frozen=True)
class WordErrors:
    """How the words that were heard differ from those of the text."""

    words: int
    """In the text."""
    errors: int
    """Words that were replaced, left out or added."""
    lost: int
    """Those left out with nothing in their place."""
    changes: tuple[tuple[str, str], ...] = ()
    """What was written, and what was heard. Either may be empty."""


class Transcriber(ABC):
    """A scorer of words, for `--transcribe`. It runs after all timing, in a worker of its own."""

    @abstractmethod
    def __init__(self, model: str) -> None:
        """Load the model. Raise `InputError` or `Unavailable` with the remedy if that fails."""

    @abstractmethod
    def score(self, text: str, audio: Output, language: str | None) -> WordErrors:
        """`language` is the run's tag, or None if it is not known."""
