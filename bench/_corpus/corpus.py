"""A named set of distinct sentences, from a plugin, a file or standard input."""

import hashlib
import itertools
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from bench._api.errors import InputError
from bench._api.model import Sentence
from bench._api.specs import CorpusSpec
from bench._corpus.readers import read_layout
from bench._corpus.readers.reading import Reading, Unreadable, excerpt
from bench._corpus.text import STDIN, read_text
from bench._registry import Registry
from bench._suggest import unknown

MAX_LINES = 1_000_000
MAX_CHARACTERS = 10_000

_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
# Colour codes, zero-width characters, and lone surrogates, which JSON can hold and UTF-8 cannot.
_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\0\ud800-\udfff\u00ad\u200b\u2060]")


@dataclass(frozen=True)
class Corpus:
    name: str
    requests: tuple[Sentence, ...]  # In the file's order, repeats included.
    sentences: tuple[Sentence, ...]  # Each once.
    is_private: bool  # A user's own sentences are recorded by hash.
    layout: str = "built in"
    remarks: tuple[str, ...] = ()  # What was not read, and why. They quote no sentence.
    encoding: str = ""  # Empty for UTF-8.
    conflicts: tuple[str, ...] = ()  # With the run's language.
    generate: Callable[[int], Iterable[Sentence]] | None = None
    generated: frozenset[str] = frozenset()  # The texts that `extended` added, after the written.

    @property
    def duplicates(self) -> int:
        return len(self.requests) - len(self.sentences)

    @property
    def repeat_rate(self) -> float:
        """The share of requests whose text came before."""
        return self.duplicates / len(self.requests) if self.requests else 0.0

    def extended(self, count: int, seed: int) -> "Corpus":
        """Generate sentences up to `count`, if it can. A greater count begins with the same."""
        if self.generate is None or count <= len(self.sentences):
            return self
        known = {sentence.text: sentence for sentence in self.sentences}
        new = (known.setdefault(s.text, s) for s in self.generate(seed) if s.text not in known)
        added = tuple(itertools.islice(new, count - len(self.sentences)))
        return replace(
            self,
            requests=self.requests + added,
            sentences=self.sentences + added,
            generated=self.generated | {sentence.text for sentence in added},
        )

    def generated_anew(self, count: int, seed: int) -> "Corpus":
        """Return `count` generated sentences and no written one, which any cache may hold."""
        more = self.extended(len(self.sentences) + count, seed)
        return more.without(self) if more.generated else self

    def without(self, other: "Corpus") -> "Corpus":
        taken = {sentence.text for sentence in other.sentences}
        requests = tuple(s for s in self.requests if s.text not in taken)
        sentences = tuple(s for s in self.sentences if s.text not in taken)
        return replace(self, requests=requests, sentences=sentences)

    def account(self) -> list[str]:
        """Tell the user how a file of theirs was understood."""
        if not self.is_private or not self.sentences:
            return list(self.conflicts)
        count, first = len(self.sentences), excerpt(self.sentences[0].text, 100)
        found = f"{count:,} distinct {'sentence' if count == 1 else 'sentences'}"
        how = f"{self.layout}, in {self.encoding}" if self.encoding else self.layout
        read = f"Read {self.name} as {how}: {found}. The first is {first}"
        return [read, *self.remarks, *self.conflicts]


def sentence_id(sentence: Sentence) -> str:
    return hashlib.sha256(sentence.text.encode()).hexdigest()[:12]


def load_corpus(
    name: str,
    registry: Registry,
    layout: str | None = None,
    column: str | None = None,
    encoding: str | None = None,
) -> Corpus:
    if name in registry.corpora:
        if layout or column or encoding:
            remedy = f"Leave out --corpus-format, --text-column and --encoding, or give ./{name}."
            raise InputError(f"`{name}` is a built-in corpus.", remedy)
        spec = registry.corpora[name]
        return replace(_distinct(name, spec.sentences(), is_private=False), generate=spec.generate)
    if name != STDIN and not os.path.exists(name):  # noqa: PTH110 (Path raises on a long name)
        raise unknown("corpus or file", name, registry.corpora, "Or give a text file.")
    text, used = read_text(path := None if name == STDIN else Path(name), encoding)
    corpus = _from_text(path.name if path else "standard input", text, layout, column)
    is_guess = used and not encoding and not used.lower().startswith("utf")
    doubt = [f"{used} is a guess. If letters are wrong, give --encoding."] if is_guess else []
    return replace(corpus, encoding=used, remarks=(*corpus.remarks, *doubt))


def warm_up_of(spec: CorpusSpec) -> Corpus:
    return _distinct(spec.name, spec.warm_up() if spec.warm_up else (), is_private=False)


def _from_text(name: str, text: str, layout: str | None, column: str | None) -> Corpus:
    if text.count("\n") > MAX_LINES:
        raise InputError(f"{name} has over {MAX_LINES:,} lines.", "Give a part of it.")
    try:
        reading = read_layout(_INVISIBLE.sub("", text).replace("\xa0", " "), layout, column)
    except Unreadable as error:
        raise InputError(f"{name} {error.cause}", error.remedy) from None
    requests, left_out = [], Counter[str]()
    for raw in reading.texts:
        text = " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", raw)).split())
        if not _LETTER_OR_DIGIT.search(text):
            left_out["with no letter or digit"] += 1
        elif len(text) > MAX_CHARACTERS:
            left_out[f"of over {MAX_CHARACTERS:,} characters"] += 1
        else:
            entry = reading.frozen.get(raw, {})
            requests.append(Sentence(text, entry.get("frozen", {}), entry.get("frozen_by", {})))
    corpus = _distinct(name, requests, is_private=True)
    remarks = _remarks(corpus, reading, left_out)
    if not requests:
        cause = " ".join([f"{name}, read as {reading.layout}, holds no sentences.", *remarks])
        raise InputError(cause, "Write one on each line, or choose another --corpus-format.")
    return replace(corpus, layout=reading.layout, remarks=remarks)


def _remarks(corpus: Corpus, reading: Reading, left_out: Counter[str]) -> tuple[str, ...]:
    name, remarks = corpus.name, []
    if passed := [f"{what} ({count:,})" for what, count in reading.passed_over.items() if count]:
        remarks.append(f"Passed over in {name}: {', '.join(passed)}.")
    remarks += (f"Left out of {name}: {count:,} {why}." for why, count in left_out.items())
    if methods := {method for s in corpus.sentences for method in s.frozen_by.values()}:
        remarks.append(f"The phonemes in {name} were frozen with {'+'.join(sorted(methods))[:60]}.")
    if corpus.duplicates:
        remarks.append(
            f"{corpus.duplicates:,} of the {len(corpus.requests):,} texts in {name} repeat an "
            f"earlier one, a repeat rate of {corpus.repeat_rate:.1%}. They never count as new."
        )
    return (*remarks, *reading.doubts)


def _distinct(name: str, sentences: Iterable[Sentence], *, is_private: bool) -> Corpus:
    distinct: dict[str, Sentence] = {}
    requests = tuple(distinct.setdefault(sentence.text, sentence) for sentence in sentences)
    return Corpus(name, requests, tuple(distinct.values()), is_private)
