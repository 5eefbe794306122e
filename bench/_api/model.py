"""The model's side of the API: weights, text and files. Nothing here is timed."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from bench._api.cache import Cache
from bench._api.errors import InputError
from bench._api.options import Options


@dataclass(frozen=True)
class Sentence:
    text: str
    frozen: dict[str, str] = field(default_factory=dict)
    """Stored phonemes by model name, so that every machine does the same work."""
    frozen_by: dict[str, str] = field(default_factory=dict)
    """By model name, the phonemiser that made them, where that is known."""


@dataclass(frozen=True)
class Weights:
    """What a run's figures were measured on. Runs of different kinds are never compared."""

    kind: Literal["real", "random", "synthetic"]
    source: str
    sha256: str
    details: dict[str, str] = field(default_factory=dict)
    """Whatever else decides the work, such as the voice."""
    caveats: tuple[str, ...] = ()
    """What every reader must know, such as that inputs are stand-ins. Reports lead with them."""
    notes: tuple[str, ...] = ()
    """What matters less. They become footnotes."""


@dataclass(frozen=True)
class Prepared:
    input: Any
    """Everything that a form needs to speak the sentence, as JSON data."""
    length: int
    """The input's size in the model's own units, such as tokens."""
    method: str = ""
    """How the text was converted, for the record."""
    continuation: Sequence[Any] = ()
    """Further inputs, for text that is too long for one. `length` counts them too."""
    frozen: str | None = None
    """What `Sentence.frozen` must hold for this model to give the same inputs anywhere."""
    changes: Sequence[str] = ()
    """What was done to the text, such as "emoji were dropped". They never quote it."""
    frozen_as: str | None = None
    """The key of `Sentence.frozen`, if not the model's name: each language needs its own."""

    @property
    def parts(self) -> list[Any]:
        """A backend speaks these one after the other, under one clock."""
        return [self.input, *self.continuation]


@dataclass(frozen=True)
class Artifact:
    """What a worker needs in order to load one form."""

    files: dict[str, str] = field(default_factory=dict)
    """Absolute paths by role. They are read once before timing, to fill the page cache."""
    details: dict[str, str] = field(default_factory=dict)
    """Where the files came from. Recorded, and what is under `caveat` becomes a footnote."""


@dataclass(frozen=True)
class ModelContext:
    options: Options
    cache: Cache
    say: Callable[[str], None]
    """Tells the user of slow or surprising work, such as a download."""
    language: str | None = None
    """That of the text, as a tag such as "es" or "en-gb"."""


class Model(ABC):
    """Prepares a run, in a process that has ended before timing starts."""

    def __init__(self, context: ModelContext) -> None:
        self.context = context

    @abstractmethod
    def weights(self) -> Weights:
        """Fetch, convert and verify the weights. Called first."""

    @abstractmethod
    def prepare(self, sentence: Sentence) -> Prepared:
        """Turn text into an input, or raise `Unspeakable`."""

    @abstractmethod
    def provide(self, form: str, backend_options: Options) -> Artifact:
        """Make one form ready to load, or raise `Unavailable`.

        Among the options are those that the form declares, and the model's `variant_options`.
        """

    def output_lengths(self, inputs: Sequence[Any]) -> Sequence[int | None]:
        """Return the stock model's output length for each input, where it is cheap to know.

        With it, the plan draws sentences by shape, and every output's length is checked.
        """
        return [None] * len(inputs)


def require_tensors(
    found: Mapping[str, object], expected: Mapping[str, object], source: str, remedy: str
) -> None:
    """Raise `InputError` unless both have the same names, and under each the same `shape`.

    Lenient loading would time a half-trained model.
    """
    problems = {
        "missing": expected.keys() - found.keys(),
        "unknown": found.keys() - expected.keys(),
        "of the wrong shape": {
            name
            for name in expected.keys() & found.keys()
            if getattr(found[name], "shape", None) != getattr(expected[name], "shape", None)
        },
    }
    described = [
        f"{len(names)} {problem}, such as {min(map(str, names))}"
        for problem, names in problems.items()
        if names
    ]
    if described:
        cause = f"The tensors in {source} do not fit the model: {'; '.join(described)}."
        raise InputError(cause, remedy)
