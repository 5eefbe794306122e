"""Seconds of arithmetic on a GPU, held against the CPU's, before any model is downloaded.

cuDNN and MIOpen stay off: their search for a kernel can take a minute, and is what a run measures.
"""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

from bench import Unavailable

_TOLERANCE = 1e-2  # TF32 rounds to about a thousandth.
_WHAT_TO_SEND = (
    "This build of torch may not support the card. If other torch programs work on it, please "
    "open an issue with this message and the output of `bench doctor`."
)


def _spectrum(x: Tensor) -> Tensor:
    window = torch.hann_window(20, device=x.device)
    return torch.stft(x.flatten(), 20, 5, window=window, return_complex=True).abs()


_CHECKS: dict[str, Callable[[Tensor], Tensor]] = {
    "a copy": lambda x: x,
    "a sine": torch.sin,
    "a matrix product": lambda x: x @ x.T,
    "a convolution": lambda x: functional.conv1d(x[None], x[:8, :48].reshape(8, 16, 3)),
    "an instance norm": lambda x: functional.instance_norm(x[None]),
    "a Fourier transform": _spectrum,
}


@cache
def check_arithmetic(device: str) -> None:
    x = torch.randn(16, 64, generator=torch.Generator().manual_seed(0))
    was_enabled, torch.backends.cudnn.enabled = torch.backends.cudnn.enabled, False
    try:
        for name, compute in _CHECKS.items():
            if fault := _fault(compute, x, device):
                raise Unavailable(f"The GPU failed a self-check: {name} {fault}.", _WHAT_TO_SEND)
    finally:
        torch.backends.cudnn.enabled = was_enabled


def _fault(compute: Callable[[Tensor], Tensor], x: Tensor, device: str) -> str | None:
    wanted = compute(x)
    try:
        got = compute(x.to(device)).cpu()
    except RuntimeError as error:
        return f"raised `{str(error).strip().partition(chr(10))[0]}`"
    error_share = float((got - wanted).norm() / wanted.norm())
    return None if error_share < _TOLERANCE else f"is {error_share:.0%} away from the CPU's"
