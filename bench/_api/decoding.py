"""The form of a model that draws its speech a step at a time. The backend runs the loop:

    generation = form.begin(model_input)
    logits = generation.prefill()
    while tokens := generation.draw(logits):
        yield from generation.accept(tokens)
        if generation.is_complete:
            break
        logits = form.step(*generation.step_inputs())
    yield from generation.finish()

Logits are [streams, vocabulary], and a step has one token for each stream, such as a codebook.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

from bench._api.options import OptionValue
from bench._api.output import Output


class Generation(Protocol):
    """One request. A form serves one at a time, since they share its cache."""

    @property
    def is_complete(self) -> bool:
        """Whether it has taken all the steps that it may."""

    def prefill(self) -> Any:
        """Fill the cache from the prompt, and return the first logits."""

    def draw(self, logits: Any) -> Sequence[int] | None:
        """Sample the next tokens, or return None if the speech has ended."""

    def accept(self, tokens: Sequence[int]) -> Iterable[Output]:
        """Take tokens, drawn or forced. Return any chunks that they complete."""

    def step_inputs(self) -> Sequence[Any]:
        """Return the next step's tensors, its position among them, on the module's device."""

    def finish(self) -> Iterable[Output]:
        """Return the rest of the output."""


class StepDecoderForm(Protocol):
    module: Any
    """Holds the weights, in evaluation mode, on the CPU. The backend moves and casts it."""

    @property
    def has_static_cache(self) -> bool:
        """Whether the key-value cache keeps its size and address, so that steps can be replayed."""

    def settings(self) -> Mapping[str, OptionValue]:
        """Read back the model's `variant_options`."""

    def begin(self, model_input: Any) -> Generation: ...

    def step(self, *inputs: Any) -> Any:
        """Return logits, with no host synchronisation. This is what is compiled or captured.

        With a static cache, running it again on the same inputs must change nothing.
        """

    def rehearsals(self) -> Iterable[Sequence[Any]]:
        """Return step inputs of each shape that a warm-up should meet."""
