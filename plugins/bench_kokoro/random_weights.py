"""Seeded, untrained weights that still do a realistic amount of work."""

from typing import Any

import torch

from bench_kokoro import stock, voices
from bench_kokoro.checkpoint import Tensors
from bench_kokoro.config import CONFIG, VOCABULARY

_SEED = 0
_PITCH_HZ = 200.0


@torch.no_grad()
def generate() -> Tensors:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(_SEED)
        model = stock.untrained()
        _bound_durations(model)
    model.predictor.F0_proj.bias.fill_(_PITCH_HZ)
    # The phase of the excitation is mostly noise. Untrained layers would pass it on, and two
    # renderings would then differ too much for a fidelity check to mean anything.
    bins = CONFIG["istftnet"]["gen_istft_n_fft"] // 2 + 1
    for convolution in model.decoder.generator.noise_convs:
        convolution.weight[:, bins:] *= 0.001
    return dict(model.state_dict())


def _bound_durations(model: Any) -> None:
    """Give each token one to four frames, by its context. Real weights average about 2.5.

    A duration is a sum of 50 sigmoids, so untrained it would be ten times too long. Here one
    sigmoid is always on, three follow the text and the rest are off.
    """
    tokens = list(VOCABULARY.values())
    features = stock.duration_features(model, tokens, voices.built_in().style(len(tokens)))
    directions = torch.randn(3, features.shape[1])
    directions /= (features @ directions.T).std(dim=0)[:, None]
    projection = model.predictor.duration_proj.linear_layer
    projection.weight.zero_()
    projection.weight[1:4] = directions
    projection.bias.fill_(-20)
    projection.bias[0] = 20
    projection.bias[1:4] = -(features @ directions.T).mean(dim=0)
