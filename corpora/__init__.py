"""The built-in sentence sets: model-written. The English ones have Kokoro's phonemes frozen."""

import json
import random
from functools import partial
from pathlib import Path

from bench import CorpusSpec, Sentence, hookimpl

from .generating import generate

_LANGUAGES = {"es": "Spanish", "fr": "French", "hi": "Hindi", "it": "Italian"}
_LANGUAGES |= {"ja": "Japanese", "pt": "Brazilian Portuguese", "zh": "Mandarin Chinese"}
_WARM_UP, _TIMED = slice(3), slice(3, None)
_PASSAGES = (1000, 1100, 1200, 1400, 1600, 1800, 2100, 2400, 2800, 3200, 3600, 4000)
"""In characters, of which a minute of speech has about 900."""


def _lines(name: str, part: slice) -> list[Sentence]:
    text = Path(__file__).with_name(f"{name}.txt").read_text(encoding="utf-8")
    return list(map(Sentence, text.splitlines()[part]))


def _read(*names: str) -> list[Sentence]:
    return [
        Sentence(**json.loads(line))
        for name in names
        for line in Path(__file__).with_name(f"{name}.jsonl").read_bytes().splitlines()
    ]


def _passages() -> list[Sentence]:
    """String the written sentences together, each once, into texts of growing length."""
    texts = [sentence.text for sentence in _read("medium", "long", "short")]
    random.Random(0).shuffle(texts)
    passages = []
    for characters in _PASSAGES:
        passage = texts.pop()
        while len(passage) < characters:
            passage += f" {texts.pop()}"
        passages.append(Sentence(passage))
    return passages


def _english(name: str, summary: str, *files: str) -> CorpusSpec:
    written = partial(_read, *files)
    return CorpusSpec(name, summary, written, "en", generate=partial(generate, written))


@hookimpl
def bench_corpora() -> list[CorpusSpec]:
    return [
        _english("default", "short, medium and long together", "short", "medium", "long"),
        _english("short", "up to 60 characters", "short"),
        _english("medium", "61 to 160 characters", "medium"),
        _english("long", "over 160 characters", "long"),
        CorpusSpec("replies", "one to three words", partial(_lines, "replies", slice(None)), "en"),
        CorpusSpec("passages", "one to five minutes of speech", _passages, "en"),
        CorpusSpec(
            "reserved", "the first request and the warm-up", partial(_read, "reserved"), "en"
        ),
        *(
            CorpusSpec(
                code, name, partial(_lines, code, _TIMED), code, partial(_lines, code, _WARM_UP)
            )
            for code, name in _LANGUAGES.items()
        ),
    ]
