"""A bidirectional LSTM that padding does not disturb, with no packing and so no host lengths."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from bench_kokoro.stages.padding import as_sequence, mask_for
from bench_kokoro.stages.tensors import Tensors, holding, linear

_DIRECTIONS = ("l0", "l0_reverse")
_SHUT = -1e4


class Lstm(nn.Module):
    """One more input marks the padding, and shuts the input gate there.

    The backward pass then reaches the last true position with its state still at zero.
    """

    def __init__(self, tensors: Tensors) -> None:
        super().__init__()
        gates, inputs = tensors["weight_ih_l0"].shape
        self.lstm = nn.LSTM(
            inputs + 1, gates // 4, batch_first=True, bidirectional=True, device="meta"
        )
        weights = {name: tensors[name] for name, _ in self.lstm.named_parameters()}
        on_padding = torch.zeros(gates, 1)
        on_padding[: gates // 4] = _SHUT
        for name in (f"weight_ih_{direction}" for direction in _DIRECTIONS):
            weights[name] = torch.cat([weights[name], on_padding], dim=1)
        holding(self.lstm, **weights)

    def forward(self, x: Tensor, length: Tensor | None = None) -> Tensor:
        mask = mask_for(x.shape[1], length)
        if mask is None:
            x = functional.pad(x, (0, 1))
        else:
            x = torch.cat([x, 1 - as_sequence(mask)], dim=2)
        output: Tensor = self.lstm(x)[0]
        return output

    def stepwise(self) -> tuple[nn.Module, nn.Module]:
        return self.projection(), _Cell(self.both("weight_hh"))

    def projection(self) -> nn.Module:
        """Return the layer that gives the input's part in the gates of both directions."""
        biases = self.both("bias_ih") + self.both("bias_hh")
        return linear(self.both("weight_ih")[..., :-1].flatten(0, 1), biases.flatten())

    def both(self, name: str) -> Tensor:
        return torch.stack([getattr(self.lstm, f"{name}_{d}") for d in _DIRECTIONS])


class _Cell(nn.Module):
    """One position of each direction. Every argument and result has a row for each."""

    def __init__(self, weights: Tensor) -> None:
        super().__init__()
        self.state_width = weights.shape[2]
        self.directions = nn.ModuleList(linear(w.clone(), torch.zeros(len(w))) for w in weights)

    def forward(self, projected: Tensor, output: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        recalled = [layer(output[row : row + 1]) for row, layer in enumerate(self.directions)]
        gates, width = projected + torch.cat(recalled), self.state_width
        admit, keep, new, emit = (gates[:, i * width : (i + 1) * width] for i in range(4))
        memory = keep.sigmoid() * memory + admit.sigmoid() * new.tanh()
        return emit.sigmoid() * memory.tanh(), memory
