"""Keeps in fp32 what autocast would spoil. In fp32 none of it leaves a trace in a graph."""

from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor


def in_full(x: Tensor) -> Tensor:
    return x if x.dtype == torch.float32 else x.float()


def without_autocast(witness: Tensor) -> AbstractContextManager[object]:
    """`witness` is a convolution's output, which shows whether autocast is on."""
    if witness.dtype == torch.float32:
        return nullcontext()
    return torch.autocast(witness.device.type, enabled=False)
