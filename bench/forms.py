"""Forms: the interfaces at which any model meets any backend.

A model offers forms of itself by name, and a backend runs one. A pair of plugins may agree on a
form of their own.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from bench._api.errors import InputError, Unavailable
from bench._api.model import Artifact
from bench._api.options import Option, Options, OptionValue
from bench._api.output import Output

__all__ = [
    "ONNX_FILE",
    "ONNX_FILE_OPTIONS",
    "STAGES",
    "STEP_DECODER",
    "TEXT",
    "TORCH_MODULE",
    "Flow",
    "Generation",
    "OnnxFileForm",
    "Pacing",
    "Stage",
    "StagesForm",
    "Step",
    "StepDecoderForm",
    "TorchModuleForm",
    "fitted_feeds",
]

TORCH_MODULE = "torch-module"
STAGES = "stages"
STEP_DECODER = "step-decoder"
ONNX_FILE = "onnx-file"
TEXT = "text"

ONNX_FILE_OPTIONS = (
    Option("precision", str, "fp32", "which of the model's files", ("fp32", "fp16", "int8")),
    Option("file", Path, None, "an ONNX file of your own, in place of the model's", executes=False),
)

_CHARACTERS_PER_SECOND = 15

_TYPES = {"float": "float32", "double": "float64"}


@dataclass(frozen=True)
class Step:
    """`output = module(*inputs, length)`, with no host synchronisation or data-dependent shape.

    `length` is None, or int64 [1]: how many of the tokens or frames are not padding. Padding is
    finite but otherwise arbitrary, and must not affect the rest of the output.
    """

    module: str
    inputs: tuple[str, ...]
    output: str
    is_recurrent: bool = False
    """A bidirectional LSTM, which compilers are spared. For runtimes that have none, the module's
    `stepwise()` returns two: `project(x)` gives [1, length, 2 * gates], and
    `cell(gates, output, memory)` the next output and memory, with a row for each direction."""


@dataclass(frozen=True)
class Stage:
    name: str
    steps: tuple[Step, ...]


@dataclass(frozen=True)
class Flow:
    """How a shape-stable model's stages fit together. It is plain data, so exports carry it.

    The host runs the token stages, repeats `expanded` by `durations`, and runs the rest.
    Steps read and write named values. Four names are fixed:

        input_ids   int64 [1, tokens], from the request
        durations   int64 [1, tokens], how many frames each token lasts, from the token stages
        noise       float32, standard normal, drawn by the host
        audio       float32 [1, samples], from the frame stages

    Every value but the constants runs along its second axis, whose size is a multiple of the number
    of tokens or frames, plus a few.
    """

    token_stages: tuple[Stage, ...]
    frame_stages: tuple[Stage, ...]
    constants: tuple[str, ...]
    """The request's other inputs, whose shapes never change."""
    expanded: tuple[str, ...]
    noise_per_frame: tuple[int, int]
    """The rows that each frame adds to `noise`, and their width."""
    token_buckets: tuple[int, ...]
    """Lengths to pad to, rising. The last is the most that the model takes."""
    frame_buckets: tuple[int, ...]
    """Likewise. Longer speech is padded to a multiple of the last."""
    samples_per_frame: int
    sample_rate: int

    @property
    def stages(self) -> tuple[Stage, ...]:
        return (*self.token_stages, *self.frame_stages)

    @property
    def steps(self) -> tuple[Step, ...]:
        return tuple(step for stage in self.stages for step in stage.steps)

    def inputs_of(self, stage: Stage) -> tuple[str, ...]:
        return _read_before_written(stage.steps)

    def outputs_of(self, stage: Stage) -> tuple[str, ...]:
        later = self.stages[self.stages.index(stage) + 1 :]
        wanted = _read_before_written(tuple(step for stage in later for step in stage.steps))
        written = dict.fromkeys(step.output for step in stage.steps)
        return tuple(name for name in written if name in (*wanted, "durations", "audio"))


def _read_before_written(steps: tuple[Step, ...]) -> tuple[str, ...]:
    read: list[str] = []
    written = set()
    for step in steps:
        read += (name for name in step.inputs if name not in written)
        written.add(step.output)
    return tuple(dict.fromkeys(read))


class TorchModuleForm(Protocol):
    """The stock `torch.nn.Module`, called as its users call it."""

    module: Any
    """In evaluation mode, on the CPU. The backend moves it."""

    sample_rate: int

    def arguments(self, model_input: Any) -> Sequence[Any]:
        """Return host-side arguments for `module`, which must answer with an audio tensor.

        The backend moves every tensor among them to its device, on the clock.
        """


class StagesForm(Protocol):
    """A model that predicts durations, as torch modules whose shapes follow their inputs' alone.

    Making this form must not load weights: a backend that runs an export wants only `inputs`.

    Two further methods are optional. Each returns a function from a submodule to a faster one, or
    to None: `native()` for fp32 on this CPU, which may raise `Unavailable`, and `portable()` for a
    graph that is exported without padding.
    """

    @property
    def flow(self) -> Flow: ...

    @property
    def blocks(self) -> tuple[type, ...]:
        """The kinds of small, repeated submodule that gain most from being compiled."""

    def modules(self) -> Mapping[str, Any]:
        """Load each step's `torch.nn.Module`, in evaluation mode, on the CPU. See `Step`."""

    def inputs(self, model_input: Any) -> Mapping[str, Any]:
        """Return `input_ids` and the flow's constants, as NumPy arrays."""

    def manifest(self) -> Mapping[str, Any]:
        """Return, as JSON data, what an app needs in order to make those inputs."""


class OnnxFileForm(Protocol):
    """An ONNX graph. `Model.provide` is given the values of `ONNX_FILE_OPTIONS`."""

    path: str

    def feeds(self, model_input: Any) -> Mapping[str, Any]:
        """Return the graph's inputs by name, as NumPy arrays."""

    def output(self, results: Sequence[Any]) -> Output:
        """Pick the audio out of the graph's results."""


class TextForm:
    """Nothing of the model: the backend brings its own, and its input is the sentence's text.

    Every model has this form without declaring it. Such backends are graded against one another.
    """

    def __init__(self, artifact: Artifact) -> None:
        pass


def fitted_feeds(feeds: Mapping[str, Any], declared: Sequence[Any]) -> dict[str, Any]:
    """Fit a model's feeds to the inputs that a graph declares, in which its exports differ.

    One input may have another name, as `tokens` for `input_ids`, and any another precision.
    Each of `declared` has a `name`, a `shape` and a `type`: ONNX Runtime's name, or NumPy's.
    """
    missing = [each for each in declared if each.name not in feeds]
    spare = [name for name in feeds if name not in {each.name for each in declared}]
    named = dict(feeds)
    if len(missing) == len(spare) == 1 and _is_alike(feeds[spare[0]], missing[0]):
        named[missing.pop().name] = feeds[spare[0]]
    if missing or any(len(each.shape) not in (0, named[each.name].ndim) for each in declared):
        wanted = ", ".join(f"{each.name} {each.shape}" for each in declared)
        given = ", ".join(f"{name} {list(value.shape)}" for name, value in feeds.items())
        raise Unavailable(
            f"The file takes {wanted}, and the model has {given}.",
            "Give an export of this model, or choose another --model.",
        )
    return {each.name: named[each.name].astype(_type(each), copy=False) for each in declared}


def _is_alike(value: Any, declared: Any) -> bool:
    return bool(value.dtype.kind == _type(declared).kind and value.ndim == len(declared.shape))


def _type(declared: Any) -> Any:
    import numpy as np  # It is the backend's to import, on the clock.

    name = declared.type.removeprefix("tensor(").removesuffix(")")
    return np.dtype(_TYPES.get(name, name))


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
    """A model that draws its speech a step at a time. The backend runs the loop:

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


@dataclass(frozen=True)
class Pacing:
    """How many steps a step decoder takes for a sentence, so that backends do the same work.

    Put `options` among the model's own, and hand their values to the methods.
    """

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
