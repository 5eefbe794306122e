"""The built-in sentence sets: model-written English, with Kokoro's phonemes frozen."""

import json
from functools import partial
from pathlib import Path

from bench import CorpusSpec, Sentence, hookimpl


def _read(*names: str) -> list[Sentence]:
    return [
        Sentence(**json.loads(line))
        for name in names
        for line in Path(__file__).with_name(f"{name}.jsonl").read_bytes().splitlines()
    ]


@hookimpl
def bench_corpora() -> list[CorpusSpec]:
    everything = partial(_read, "short", "medium", "long")
    return [
        CorpusSpec("default", "short, medium and long together", everything),
        CorpusSpec("short", "up to 60 characters", partial(_read, "short")),
        CorpusSpec("medium", "61 to 160 characters", partial(_read, "medium")),
        CorpusSpec("long", "over 160 characters", partial(_read, "long")),
        CorpusSpec("reserved", "the first request and the warm-up", partial(_read, "reserved")),
    ]
