"""Drives a model's stages, for backends that export them or run them elsewhere. This is public.

`Driver` does the host's part between stages that a runtime executes. `DynamicModel` and
`PaddedModel` put the stages and that part into one module, for exporting as one graph.
"""

from bench_torch.driver import Driver, RunStage, Values, as_request, stepping_through, stretched
from bench_torch.profiling import naming_steps, spans_of
from bench_torch.rewriting import replace_layers
from bench_torch.transforms import convolution_transforms
from bench_torch.whole import DynamicModel, PaddedModel

__all__ = [
    "Driver",
    "DynamicModel",
    "PaddedModel",
    "RunStage",
    "Values",
    "as_request",
    "convolution_transforms",
    "naming_steps",
    "replace_layers",
    "spans_of",
    "stepping_through",
    "stretched",
]
