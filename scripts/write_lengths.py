"""Writes Kokoro's lengths for the built-in English corpora, in the built-in voice."""

import json

import bench_corpora

from bench import Cache, ModelContext
from bench_kokoro.lengths import SHIPPED, input_key
from bench_kokoro.model import Kokoro

if __name__ == "__main__":
    model = Kokoro(ModelContext({"weights": None, "voice": None}, Cache.default(), print))
    corpora = (c for c in bench_corpora.bench_corpora() if c.name in ("default", "reserved"))
    inputs = [part for c in corpora for s in c.sentences() for part in model.prepare(s).parts]
    frames = dict(zip(map(input_key, inputs), model.lengths.predicted(inputs), strict=True))
    SHIPPED.write_text(json.dumps({"weights": model.lengths.weights_key, "frames": frames}) + "\n")
