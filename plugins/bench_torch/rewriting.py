"""Replaces a module's layers by others that compute the same."""

from collections.abc import Callable

from torch import nn

from bench_torch import onednn, spectral
from bench_torch.transforms import keeps_length

_WIDE = 256

Rewrite = Callable[[nn.Module], nn.Module | None]
"""Returns a layer's replacement, or None to leave it."""


def replace_layers(module: nn.Module, rewrite: Rewrite) -> int:
    """Return how many were replaced."""
    count = 0
    for name in [name for name, _ in module.named_children()]:
        if (replacement := rewrite(module.get_submodule(name))) is None:
            count += replace_layers(module.get_submodule(name), rewrite)
        else:
            module.register_module(name, replacement)
            count += 1
    return count


def native_norm(layer: nn.Module) -> nn.Module | None:
    """Instance norm goes to cuDNN or MIOpen as a batch norm. A group norm never does."""
    if not isinstance(layer, nn.InstanceNorm1d | nn.InstanceNorm2d) or layer.track_running_stats:
        return None
    norm = nn.GroupNorm(layer.num_features, layer.num_features, layer.eps, layer.affine)
    norm.weight, norm.bias = layer.weight, layer.bias
    return norm


def spectral_convolution(layer: nn.Module) -> nn.Module | None:
    if type(layer) is nn.Conv2d and spectral.suits(layer):
        return spectral.SpectralConvolution(layer)
    return None


def packed(layer: nn.Module) -> nn.Module | None:
    if type(layer) is nn.Conv2d and layer.padding_mode == "zeros":
        is_wide = keeps_length(layer) and layer.in_channels >= _WIDE
        return onednn.RowConvolution(layer) if is_wide else onednn.PackedConvolution(layer)
    if type(layer) is nn.ConvTranspose2d and onednn.PhasedConvolution.suits(layer):
        return onednn.PhasedConvolution(layer)
    return onednn.PackedLinear(layer) if type(layer) is nn.Linear else None
