"""How many steps a step decoder takes for a sentence, so that every backend does the same work."""

from dataclasses import dataclass

from bench._api.errors import InputError
from bench._api.options import Option, Options

_CHARACTERS_PER_SECOND = 15


@dataclass(frozen=True)
class Pacing:
    """Put `options` among the model's own, and hand their values to the methods."""

    steps_per_second: float
    least_steps: int
    most_steps: int
    extra_steps: int = 0
    """Added to those of the speech itself."""

    @property
    def options(self) -> tuple[Option, Option]:
        steps_help = "for every sentence; unset follows its text"
        eos_help = "stop at the end-of-sequence token, so that draws decide the work"
        return (
            Option("steps", int, None, steps_help, minimum=self.least_steps),
            Option("eos", bool, False, eos_help),
        )

    def check(self, options: Options) -> None:
        if (options["steps"] or 0) > self.most_steps:
            seconds = self.most_steps / self.steps_per_second
            cause = f"`steps` ends at {self.most_steps}, which is {seconds:g} s."
            raise InputError(cause, "Lower it.")

    def steps(self, text: str, options: Options) -> int:
        """Return how many the sentence takes. With `eos`, that is at most."""
        spoken = round(len(text) / _CHARACTERS_PER_SECOND * self.steps_per_second)
        by_text = min(max(spoken + self.extra_steps, self.least_steps), self.most_steps)
        return options["steps"] or (self.most_steps if options["eos"] else by_text)

    def caveat(self, options: Options) -> str:
        """For `Weights.caveats`."""
        if options["eos"]:
            return "Draws decide the lengths, so times cover unlike work: see tokens/s."
        count = options["steps"] or "a fixed number of"
        return f"Each sentence takes {count} steps, whatever is drawn."
