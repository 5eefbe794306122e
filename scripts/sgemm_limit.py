"""Prints how close each backend of a Kokoro record comes to this machine's matrix products.

    python scripts/sgemm_limit.py results/kokoro.jsonl

The limit is the RTF at which a model's arithmetic would run as one large fp32 product. The native
kernel and the ONNX export do fewer products than the stock model, and so have a lower one.
"""

import sys
import timeit
from collections.abc import Callable
from pathlib import Path

import bench_corpora
import torch
from torch.utils.flop_counter import FlopCounterMode

from bench import Cache, ModelContext
from bench._record.record import read_record
from bench._report.summary import summarize
from bench.forms import TORCH_MODULE
from bench_kokoro.config import SAMPLE_RATE
from bench_kokoro.model import Kokoro
from bench_kokoro.stages.form import StagedKokoro
from bench_kokoro.torch_form import StockKokoro
from bench_torch.onednn import PackedLinear
from bench_torch.stages import DynamicModel, as_request, replace_layers

SIDE = 2048


def flops_per_audio_second() -> dict[str, float]:
    model = Kokoro(ModelContext({"weights": None, "voice": None}, Cache.default(), print))
    artifact = model.provide(TORCH_MODULE, {})
    medium = next(corpus for corpus in bench_corpora.bench_corpora() if corpus.name == "medium")
    spoken = model.prepare(medium.sentences()[0]).input
    stock, staged = StockKokoro(artifact), StagedKokoro(artifact)
    # The portable blocks do the native kernel's products, in operators that torch can count.
    replace_layers(fast := DynamicModel(staged), staged.portable())
    calls: dict[str, Callable[[], torch.Tensor]] = {
        "stock": lambda: stock.module(*stock.arguments(spoken)),
        "fused": lambda: fast(*as_request(staged, spoken).values()),
    }
    found = {}
    for name, call in calls.items():
        with FlopCounterMode(display=False) as counter:
            seconds = call().numel() / SAMPLE_RATE
        found[name] = counter.get_total_flops() / seconds
    return found


def flops_per_second(multiply: Callable[[torch.Tensor], object]) -> float:
    x = torch.randn(SIDE, SIDE)
    return 2 * SIDE**3 / min(timeit.repeat(lambda: multiply(x), number=1, repeat=20))


@torch.no_grad()
def main(record: str) -> None:
    summary = summarize(read_record(Path(record)))
    torch.set_num_threads(summary.settings.workers.threads or 1)
    layer = torch.nn.Linear(SIDE, SIDE, bias=False)
    rates = {"BLAS": flops_per_second(layer), "oneDNN": flops_per_second(PackedLinear(layer))}
    print(*(f"{name} {rate / 1e9:.0f} GFLOP/s" for name, rate in rates.items()), sep=", ")
    for name, work in flops_per_audio_second().items():
        limit = work / max(rates.values())
        print(f"{name}: {work / 1e9:.1f} GFLOP for a second of audio, a limit of RTF {limit:.3f}")
        for label, backend in summary.backends.items():
            if rtf := backend.times.novel.rtf:
                print(f"  {label}: RTF {rtf:.3f}, {limit / rtf:.0%} of the limit")


if __name__ == "__main__":
    main(*sys.argv[1:])
