"""A tiny staged model, for testing backends in seconds. Letters set a hum's pitch and length."""

import numpy as np
import torch
from torch import nn

import bench
from bench.forms import Flow, Stage, Step

SAMPLES_PER_FRAME = 400
WIDTH = 8


def _mask(x, length):
    return 1 if length is None else (torch.arange(x.shape[1], device=x.device) < length)[:, None]


class Durations(nn.Module):
    def forward(self, input_ids, length=None):
        return input_ids % 3 + 1


class Embedding(nn.Embedding):
    def forward(self, input_ids, length=None):
        return super().forward(input_ids)


class Block(nn.Module):
    def forward(self, x):
        return x + x.sin() * 0.5


class Hum(nn.Module):
    def __init__(self):
        super().__init__()
        self.block = Block()
        self.blend = nn.Conv2d(WIDTH, WIDTH, (1, 3), padding=(0, 1))
        self.waves = nn.Linear(WIDTH, SAMPLES_PER_FRAME, bias=False)
        cycles = torch.arange(SAMPLES_PER_FRAME)[:, None] * torch.arange(1, WIDTH + 1) * 5
        self.waves.weight.data = (cycles * 2 * torch.pi / SAMPLES_PER_FRAME).sin()

    def forward(self, levels, noise, volume, length=None):
        plane = (self.block(levels) * _mask(levels, length)).transpose(1, 2)[:, :, None]
        blended = self.blend(plane)[:, :, 0].transpose(1, 2)
        return (self.waves(blended) * volume + noise * 0.002).reshape(1, -1)


class StagedHumming:
    flow = Flow(
        token_stages=(
            Stage(
                "text",
                (
                    Step("durations", ("input_ids",), "durations"),
                    Step("embedding", ("input_ids",), "levels"),
                ),
            ),
        ),
        frame_stages=(Stage("voice", (Step("hum", ("levels", "noise", "volume"), "audio"),)),),
        constants=("volume",),
        expanded=("levels",),
        noise_per_frame=(1, SAMPLES_PER_FRAME),
        token_buckets=(64, 512),
        frame_buckets=(128, 256),
        samples_per_frame=SAMPLES_PER_FRAME,
        sample_rate=16_000,
    )
    blocks = (Block,)

    def __init__(self, artifact=None):
        pass

    def modules(self):
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            steps = {"durations": Durations(), "embedding": Embedding(256, WIDTH), "hum": Hum()}
        return {name: step.eval().requires_grad_(False) for name, step in steps.items()}

    def inputs(self, letters):
        return {"input_ids": np.array([letters]), "volume": np.full(1, 0.05, dtype=np.float32)}

    def manifest(self):
        return {"vocabulary": "bytes"}


class Whole(nn.Module):
    def __init__(self):
        super().__init__()
        self.steps = nn.ModuleDict(StagedHumming().modules())

    def forward(self, letters):
        durations = self.steps["durations"](letters)[0]
        levels = self.steps["embedding"](letters).repeat_interleave(durations, dim=1)
        noise = torch.randn(1, levels.shape[1], SAMPLES_PER_FRAME)
        return self.steps["hum"](levels, noise, 0.05)


class StockHumming:
    sample_rate = StagedHumming.flow.sample_rate

    def __init__(self, artifact=None):
        self.module = Whole().eval()

    def arguments(self, letters):
        return (torch.tensor([letters]),)


class Humming(bench.Model):
    def weights(self):
        return bench.Weights("synthetic", "humming", "none")

    def prepare(self, sentence):
        letters = list(sentence.text.encode())
        return bench.Prepared(letters, len(letters))

    def output_lengths(self, inputs):
        return [SAMPLES_PER_FRAME * sum(letter % 3 + 1 for letter in each) for each in inputs]

    def provide(self, form, backend_options):
        return bench.Artifact()
