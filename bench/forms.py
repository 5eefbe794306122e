"""Forms: the interfaces at which any model meets any backend.

A model offers forms of itself by name, and a backend runs one. A pair of plugins may agree on a
form of their own.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from bench._api.decoding import Generation, StepDecoderForm
from bench._api.feeds import fitted_feeds
from bench._api.flow import Flow, Stage, Step
from bench._api.options import Option
from bench._api.pacing import Pacing

if TYPE_CHECKING:
    from bench._api.model import Artifact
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
