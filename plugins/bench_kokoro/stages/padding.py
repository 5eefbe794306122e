"""Keeps padding out of the speech.

Steps exchange sequences, [1, length, channels]. Convolutions work on planes,
[1, channels, 1, length]. A mask is a plane of one channel, 1 on speech and 0 on padding. Without
padding the mask is None, and costs nothing.
"""

import torch
from torch import Tensor


def as_plane(sequence: Tensor) -> Tensor:
    return sequence.view(1, 1, -1, sequence.shape[2]).permute(0, 3, 1, 2)


def as_sequence(plane: Tensor) -> Tensor:
    return plane.permute(0, 2, 3, 1).view(1, -1, plane.shape[1])


def mask_for(size: int, length: Tensor | None, rate: int = 1, extra: int = 0) -> Tensor | None:
    """Of `size` positions, keep `rate` for each of `length` tokens or frames, and `extra` more."""
    if length is None:
        return None
    kept = torch.arange(size, device=length.device) < length * rate + extra
    return kept.float().view(1, 1, 1, -1)


def masked(plane: Tensor, mask: Tensor | None) -> Tensor:
    """Zero the padding, which a convolution then reads as it would read its own."""
    return plane if mask is None else plane * mask


def mean_over_time(plane: Tensor, mask: Tensor | None) -> Tensor:
    if mask is None:
        return plane.mean((-2, -1), keepdim=True)  # Older XNNPACK delegates know only this form.
    return (plane * mask).sum((2, 3), keepdim=True) / mask.sum()
