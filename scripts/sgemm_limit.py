"""Prints how close each backend of a Kokoro record comes to this machine's matrix products.

    python scripts/sgemm_limit.py results/kokoro-cpu-backends.jsonl

The limit is the RTF at which the stock model's arithmetic would run as one large fp32 product.
"""

import sys
import timeit
from collections.abc import Callable
from pathlib import Path

import bench_corpora
import torch
from torch.utils.flop_counter import FlopCounterMode

from bench import Cache, ModelContext
from bench._analysis.summary import summarize
from bench._record.record import read_record
from bench.forms import TORCH_MODULE
from bench_kokoro.config import SAMPLE_RATE
from bench_kokoro.model import Kokoro
from bench_kokoro.torch_form import StockKokoro
from bench_torch.onednn import PackedLinear

SIDE = 2048


def flops_per_audio_second() -> float:
    model = Kokoro(ModelContext({"weights": None, "voice": None}, Cache.default(), print))
    form = StockKokoro(model.provide(TORCH_MODULE, {}))
    medium = next(corpus for corpus in bench_corpora.bench_corpora() if corpus.name == "medium")
    with FlopCounterMode(display=False) as counter:
        audio = form.module(*form.arguments(model.prepare(medium.sentences()[0]).input))
    return float(counter.get_total_flops() / (len(audio) / SAMPLE_RATE))


def flops_per_second(multiply: Callable[[torch.Tensor], object]) -> float:
    x = torch.randn(SIDE, SIDE)
    return 2 * SIDE**3 / min(timeit.repeat(lambda: multiply(x), number=1, repeat=20))


@torch.no_grad()
def main(record: str) -> None:
    summary = summarize(read_record(Path(record)))
    torch.set_num_threads(summary.settings.threads or 1)
    layer = torch.nn.Linear(SIDE, SIDE, bias=False)
    rates = {"BLAS": flops_per_second(layer), "oneDNN": flops_per_second(PackedLinear(layer))}
    work = flops_per_audio_second()
    limit = work / max(rates.values())
    print(*(f"{name} {rate / 1e9:.0f} GFLOP/s" for name, rate in rates.items()), sep=", ")
    print(f"{work / 1e9:.1f} GFLOP for a second of audio: a limit of RTF {limit:.3f}")
    for label, backend in summary.backends.items():
        if rtf := backend.novel.rtf:
            print(f"{label}: RTF {rtf:.3f}, {limit / rtf:.0%} of the limit")


if __name__ == "__main__":
    main(*sys.argv[1:])
