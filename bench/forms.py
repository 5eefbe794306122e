"""Forms: the interfaces at which any model meets any backend.

A model offers forms of itself by name, and a backend runs one. A pair of plugins may agree on a
form of their own.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from bench._api.output import Output

TORCH_MODULE = "torch-module"
ONNX_FILE = "onnx-file"


class TorchModuleForm(Protocol):
    """The stock `torch.nn.Module`, called as its users call it."""

    module: Any
    """In evaluation mode, on the CPU. The backend moves it."""

    sample_rate: int

    def arguments(self, model_input: Any) -> Sequence[Any]:
        """Return host-side arguments for `module`, which must answer with an audio tensor."""


class OnnxFileForm(Protocol):
    """An ONNX graph. `Model.provide` finds `precision` and `file` among the backend's options."""

    path: str

    def feeds(self, model_input: Any) -> Mapping[str, Any]:
        """Return the graph's inputs by name, as NumPy arrays."""

    def output(self, results: Sequence[Any]) -> Output:
        """Pick the audio out of the graph's results."""
