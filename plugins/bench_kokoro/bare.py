"""Times Kokoro as a user's own script would, for `bench calibrate` to compare with.

    python -m bench_kokoro.bare cpu|onnx THREADS < a JSON list of built-in sentences

It shares the weights and inputs with the harness, and none of its backends, clock or probes.
"""

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import bench_corpora

from bench import Cache, ModelContext
from bench.forms import ONNX_FILE, TORCH_MODULE
from bench_kokoro.model import Kokoro

Requests = list[Callable[[], object]]


def _on_torch(model: Kokoro, inputs: list[Any], threads: int) -> Requests:
    import torch

    from bench_kokoro import stock

    torch.set_num_threads(threads)
    kmodel = stock.load(Path(model.provide(TORCH_MODULE, {}).files["checkpoint"]))
    return [partial(kmodel, i["phonemes"], torch.tensor([i["style"]])) for i in inputs]


def _on_onnx(model: Kokoro, inputs: list[Any], threads: int) -> Requests:
    import onnxruntime

    from bench_kokoro.onnx_form import OnnxKokoro

    form, options = OnnxKokoro(model.provide(ONNX_FILE, {})), onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(form.path, options, providers=["CPUExecutionProvider"])
    return [partial(session.run, None, form.feeds(model_input)) for model_input in inputs]


def main(backend: str, threads: str) -> None:
    model = Kokoro(ModelContext({"weights": None, "voice": None}, Cache.default(), lambda _: None))
    known = {s.text: s for corpus in bench_corpora.bench_corpora() for s in corpus.sentences()}
    inputs = [model.prepare(known[text]).input for text in json.load(sys.stdin)]
    times = []
    for request in {"cpu": _on_torch, "onnx": _on_onnx}[backend](model, inputs, int(threads)):
        start = time.perf_counter()
        request()
        times.append((time.perf_counter() - start) * 1000)
    json.dump(times, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
