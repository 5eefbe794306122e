"""The built-in sentence sets: model-written. The English ones have Kokoro's phonemes frozen."""

import json
import random
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench import CorpusSpec, Sentence, hookimpl

from .generating import generate

_LANGUAGES = {"es": "Spanish", "fr": "French", "hi": "Hindi", "it": "Italian"}
_LANGUAGES |= {"ja": "Japanese", "pt": "Brazilian Portuguese", "zh": "Mandarin Chinese"}
_WARM_UP, _TIMED = slice(3), slice(3, None)
_SHORT_REPLY = range(20, 46)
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


def _conversation() -> list[Sentence]:
    replies = _lines("conversation", slice(None))
    short = [s for s in _read("short") if len(s.text) in _SHORT_REPLY and _is_plain(s.text)]
    return [*replies, *short[: len(replies)]]


def _generated_conversation(seed: int) -> Iterator[Sentence]:
    """Yield a long reply and a short one in turn. No sentence comes twice."""
    short = generate(partial(_read, "short"), seed)
    medium = generate(lambda: [s for s in _read("medium") if len(s.text) < 100], seed)
    plain = (s for s in short if len(s.text) in _SHORT_REPLY and _is_plain(s.text))
    while True:
        yield Sentence(" ".join(next(source).text for source in (short, medium, short)))
        yield next(plain)


def _is_plain(text: str) -> bool:
    """Whether any splitter would take it for one sentence."""
    return not re.search(r"[.!?] ", text)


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
            "conversation",
            "an assistant's replies, long and short",
            _conversation,
            "en",
            generate=_generated_conversation,
        ),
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
