"""The built-in sentence sets: model-written. The English ones have Kokoro's phonemes frozen."""

import json
from functools import partial
from pathlib import Path

from bench import CorpusSpec, Sentence, hookimpl

from .generating import generate

_LANGUAGES = {"es": "Spanish", "fr": "French", "hi": "Hindi", "it": "Italian"}
_LANGUAGES |= {"ja": "Japanese", "pt": "Brazilian Portuguese", "zh": "Mandarin Chinese"}
_WARM_UP, _TIMED = slice(3), slice(3, None)


def _lines(language: str, part: slice) -> list[Sentence]:
    text = Path(__file__).with_name(f"{language}.txt").read_text(encoding="utf-8")
    return list(map(Sentence, text.splitlines()[part]))


def _read(*names: str) -> list[Sentence]:
    return [
        Sentence(**json.loads(line))
        for name in names
        for line in Path(__file__).with_name(f"{name}.jsonl").read_bytes().splitlines()
    ]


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
