"""What a backend produces, and how a scorer judges it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from numpy.typing import NDArray

Grade = Literal["matches", "close", "differs", "broken"]
GRADES: tuple[Grade, ...] = ("matches", "close", "differs", "broken")
"""From best to worst."""

VARIATION_DB = "variation_db"
"""The measure that marks a second rendering as another draw of the same words."""
INTACT_DB = "intact_distance_db"
"""The measure that marks a loss of speech. It says how far apart the rest of the two is."""
NOISE_DB = "drowning_noise_db"
"""The measure that marks speech as drowned."""


@dataclass(frozen=True)
class Steps:
    """What a sampled model thought at each step, and the tokens with which it went on."""

    tokens: NDArray[Any]
    """[steps, streams]"""
    logits: NDArray[Any]
    """[steps, streams, vocabulary], before any penalty or temperature."""


@dataclass(frozen=True)
class Output:
    """Audio samples or tokens in host memory. `rate` is how many make one second of speech."""

    values: NDArray[Any]
    rate: float
    kind: Literal["audio", "tokens"] = "audio"
    steps: Steps | None = None
    """Only from `Engine.follow`."""


@dataclass(frozen=True)
class Deferred:
    """A whole output that has reached the host in another form, such as a WAV file or a list."""

    convert: Callable[[], Output]
    """Called once the clock has stopped, since only the benchmark needs this work."""


@dataclass(frozen=True)
class Encoded:
    """A stream of bytes, such as MP3. Each block is timed, and decoded once the clock stops."""

    blocks: Iterator[bytes]
    decode: Callable[[Sequence[bytes]], Iterable[tuple[int, Output]]]
    """Returns each piece of the output after the index of the block that completed it."""

    def chunks(self) -> Iterator[Output]:
        """Read it to its end and decode it, where times do not matter."""
        return (piece for _, piece in self.decode(list(self.blocks)))


@dataclass(frozen=True)
class Decoded:
    """Yielded among the chunks when more steps are done. The first marks the end of the prefill."""

    steps: int


Produced = Output | Deferred | Encoded | Iterator[Output | Decoded]


@dataclass(frozen=True)
class Fidelity:
    """One output held against another. A measure that cannot be taken is None."""

    grade: Grade
    measures: dict[str, float | None] = field(default_factory=dict)
    deviations: tuple[str, ...] = ()
    """What kept it from `matches`, in a few words each, such as "gain +3.1 dB"."""

    @property
    def severity(self) -> tuple[int, float]:
        """Sorts the worst last: by grade, then by likeness."""
        likeness = self.measures.get("logit_correlation") or self.measures.get(
            "spectral_correlation"
        )
        return GRADES.index(self.grade), -(likeness or 1)
