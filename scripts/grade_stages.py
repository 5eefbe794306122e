"""Grades `cpu[shapes=exact]` against the stock model on every built-in sentence.

    python scripts/grade_stages.py [PART PARTS]

It prints a line of JSON for each. `bench run --fidelity all` does the same with a second reference.
"""

import json
import sys

import bench_corpora
import torch

from bench import Cache, Engine, EngineContext, ModelContext, Output
from bench._fidelity.speech import score
from bench._plan.choices import parse_choices
from bench._plan.variants import resolve
from bench._registry import Registry
from bench.forms import STAGES
from bench_kokoro.model import Kokoro
from bench_kokoro.stages.form import StagedKokoro
from bench_kokoro.torch_form import StockKokoro
from bench_torch.eager import EagerEngine
from bench_torch.staged import StagedEngine


def context_of(backend: str) -> EngineContext:
    variant = resolve(parse_choices(backend)[0], "", Registry.discover(), torch.get_num_threads())
    return EngineContext(variant.options, variant.threads)


def speak(engine: Engine, model_input: object, seed: int) -> Output:
    engine.seed(seed)
    output = engine.synthesize(engine.stage(model_input))
    assert isinstance(output, Output)
    return output


def main(part: int = 1, parts: int = 1) -> None:
    model = Kokoro(ModelContext({"weights": None, "voice": None}, Cache.default(), print))
    artifact = model.provide(STAGES, {})
    stock, staged = EagerEngine(context_of("cpu")), StagedEngine(context_of("cpu[shapes=exact]"))
    staged.configure()
    stock.load(StockKokoro(artifact))
    staged.load(StagedKokoro(artifact))
    corpus = next(corpus for corpus in bench_corpora.bench_corpora() if corpus.name == "default")
    for sentence in corpus.sentences()[part - 1 :: parts]:
        model_input = model.prepare(sentence).input
        found = score(speak(staged, model_input, 1), speak(stock, model_input, 2), None)
        print(
            json.dumps({"text": sentence.text, "grade": found.grade, **found.measures}), flush=True
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
