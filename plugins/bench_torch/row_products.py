"""Has Inductor write the code for a linear layer on one row, in place of calling BLAS.

One row is bound by reading the weights. A generated loop does that on every thread, and torch's
BLAS on some CPUs does not.
"""

import torch
from torch import Tensor
from torch.nn import functional

_WIDE = 1024
_STRIPS = 4


def generate_row_products(graph: torch.fx.GraphModule) -> None:
    for node in graph.graph.nodes:
        if node.target is functional.linear:
            rows = node.meta["example_value"].shape[:-1]
            if all(isinstance(size, int) and size == 1 for size in rows):
                node.target = _summed_products
    graph.recompile()


def _summed_products(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    # Inductor sums the strips in one loop, so more reads are in flight. They are slower to
    # compile, and only a wide layer needs them to beat BLAS.
    strips = weight.chunk(_STRIPS if min(weight.shape) >= _WIDE else 1)
    sums = [(x[..., None, :].float() * strip.float()).sum(-1) for strip in strips]
    products = torch.cat(sums, dim=-1).to(x.dtype)
    return products if bias is None else products + bias
