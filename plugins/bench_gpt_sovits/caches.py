"""Key-value caches. They are modules, so that they follow the weights to a device."""

import torch
from torch import Tensor, nn

from bench_gpt_sovits.limits import CACHE_SLOTS
from bench_gpt_sovits.network import Sizes

_WINDOWS = (256, 384, 512, 768, 1024, 1536, 2048, CACHE_SLOTS)


class GrowingCache(nn.Module):
    """Upstream's usual one: each step copies all of it into a longer tensor."""

    windows: tuple[int, ...] = ()

    def __init__(self) -> None:
        super().__init__()
        self._layers: dict[int, tuple[Tensor, Tensor]] = {}

    def fill(self, layer: int, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        self._layers[layer] = key.contiguous(), value.contiguous()
        return key, value

    def window(self, used: int) -> int:
        return used

    def mask(self, slot: Tensor, window: Tensor) -> None:
        return None

    def add(
        self, slot: Tensor, window: Tensor, layer: int, key: Tensor, value: Tensor
    ) -> tuple[Tensor, Tensor]:
        keys, values = self._layers[layer]
        self._layers[layer] = torch.cat([keys, key], dim=2), torch.cat([values, value], dim=2)
        return self._layers[layer]


class _Slots(nn.Module):
    keys: Tensor
    values: Tensor

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        # With a spare slot, no window is the whole tensor, which a compiler would treat apart.
        shape = (1, sizes.heads, CACHE_SLOTS + 1, sizes.width // sizes.heads)
        self.register_buffer("keys", torch.zeros(shape), persistent=False)
        self.register_buffer("values", torch.zeros(shape), persistent=False)


class StaticCache(nn.Module):
    """Its tensors never move. A step reads only a window of them, one of a few sizes.

    Reading all the slots would cost nearly as much memory traffic as the weights do.
    """

    def __init__(self, sizes: Sizes, *, is_masked: bool) -> None:
        super().__init__()
        self.is_masked = is_masked
        self.windows = _WINDOWS if is_masked else (CACHE_SLOTS,)
        self._layers = [_Slots(sizes) for _ in range(sizes.layers)]
        self.layers = nn.ModuleList(self._layers)

    def fill(self, layer: int, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        slots = self._layers[layer]
        for stored, new in ((slots.keys, key), (slots.values, value)):
            if not self.is_masked:
                stored.zero_()
            stored[:, :, : new.shape[2]] = new
        return key, value

    def window(self, used: int) -> int:
        return next(size for size in self.windows if size >= used)

    def mask(self, slot: Tensor, window: Tensor) -> Tensor | None:
        if not self.is_masked:
            return None
        # Given a mask of booleans, every layer would make this one from it.
        return torch.where(window <= slot, 0, -torch.inf)[None].to(self._layers[0].keys.dtype)

    def add(
        self, slot: Tensor, window: Tensor, layer: int, key: Tensor, value: Tensor
    ) -> tuple[Tensor, Tensor]:
        slots, size = self._layers[layer], window.shape[0]
        slots.keys[:, :, slot], slots.values[:, :, slot] = key, value
        return slots.keys[:, :, :size], slots.values[:, :, :size]
