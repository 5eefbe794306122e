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
    """Give each token two or three frames, by its context. Real weights average about 2.5.

    A duration is a sum of 50 sigmoids, so untrained it would be ten times too long. Here two
    are always on, one follows the text and the rest are off.
    """
    style = voices.built_in().style(1)
    symbols = torch.tensor(list(VOCABULARY.values()))
    samples = [symbols[torch.randint(len(symbols), (n,))].tolist() for n in range(20, 200, 20)]
    features = torch.cat([stock.duration_features(model, tokens, style) for tokens in samples])
    direction = torch.randn(features.shape[1])
    direction /= (features @ direction).std()
    projection = model.predictor.duration_proj.linear_layer
    projection.weight.zero_()
    projection.weight[0] = direction
    projection.bias.fill_(-20)
    projection.bias[0] = -(features @ direction).median()
    projection.bias[1:3] = 20
