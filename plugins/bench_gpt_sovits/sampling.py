"""Draws the next token by upstream's rules, in upstream's order."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Sampling:
    eos: bool
    top_k: int
    top_p: float
    temperature: float
    repetition_penalty: float

    def penalised(self, logits: Tensor, has_occurred: Tensor) -> Tensor:
        penalty = self.repetition_penalty
        lowered = torch.where(logits < 0, logits * penalty, logits / penalty)
        return torch.where(has_occurred, lowered, logits)

    def probabilities(self, logits: Tensor) -> Tensor:
        if self.top_p < 1:
            # The token that crosses `top_p` is dropped too, unless it is the likeliest.
            ranked, order = logits.sort(descending=True)
            is_beyond = ranked.softmax(0).cumsum(0) > self.top_p
            is_beyond[0] = False
            logits = logits.masked_fill(is_beyond.scatter(0, order, is_beyond), -torch.inf)
        least = logits.topk(min(self.top_k, len(logits))).values[-1]
        return (logits.masked_fill(logits < least, -torch.inf) / self.temperature).softmax(0)

    def draw(self, logits: Tensor) -> Tensor:
        """A race of exponential clocks, which spares `multinomial`'s wait for the device."""
        probabilities = self.probabilities(logits)
        return (probabilities / torch.empty_like(probabilities).exponential_()).argmax()
