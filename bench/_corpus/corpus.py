"""A named set of distinct sentences, from a plugin or a file."""

import hashlib
import os
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from bench._api.errors import InputError
from bench._api.model import Sentence
from bench._corpus.text import read_text
from bench._registry import Registry
from bench._suggest import unknown


@dataclass(frozen=True)
class Corpus:
    name: str
    sentences: tuple[Sentence, ...]
    is_private: bool
    """A user's own sentences are recorded by hash."""
    duplicates: int = 0

    def without(self, other: "Corpus") -> "Corpus":
        taken = {sentence.text for sentence in other.sentences}
        return replace(self, sentences=tuple(s for s in self.sentences if s.text not in taken))


def sentence_id(sentence: Sentence) -> str:
    return hashlib.sha256(sentence.text.encode()).hexdigest()[:12]


def load_corpus(name: str, registry: Registry) -> Corpus:
    if name in registry.corpora:
        return _distinct(name, registry.corpora[name].sentences(), is_private=False)
    if not os.path.exists(name):  # noqa: PTH110 (Path.exists raises on an overlong name)
        raise unknown("corpus or file", name, registry.corpora, "Or give a text file.")
    path = Path(name)
    lines = (" ".join(line.split()) for line in read_text(path).split("\n"))
    sentences = (Sentence(unicodedata.normalize("NFC", line)) for line in lines if line)
    corpus = _distinct(path.name, sentences, is_private=True)
    if not corpus.sentences:
        raise InputError(f"{path.name} holds no sentences.", "Write one on each line.")
    return corpus


def _distinct(name: str, sentences: Iterable[Sentence], *, is_private: bool) -> Corpus:
    listed = list(sentences)
    distinct = {sentence.text: sentence for sentence in listed}
    return Corpus(name, tuple(distinct.values()), is_private, len(listed) - len(distinct))
