"""A named set of distinct sentences, from a plugin, a file or standard input."""

import hashlib
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from bench._api.errors import InputError
from bench._api.model import Sentence
from bench._corpus.readers import read_layout
from bench._corpus.readers.reading import Reading, Unreadable, excerpt
from bench._corpus.text import STDIN, decode, read_bytes, read_standard_input
from bench._registry import Registry
from bench._suggest import unknown

MAX_LINES = 1_000_000
MAX_CHARACTERS = 10_000

_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
# Half of a surrogate pair, which JSON can hold and UTF-8 cannot, and what takes no room on screen.
_INVISIBLE = re.compile("[\0\ud800-\udfff\u00ad\u200b\u2060]")


@dataclass(frozen=True)
class Corpus:
    name: str
    requests: tuple[Sentence, ...]
    """In the file's order, repeats included."""
    sentences: tuple[Sentence, ...]
    """Each once."""
    is_private: bool
    """A user's own sentences are recorded by hash."""
    layout: str = "built in"
    remarks: tuple[str, ...] = ()
    """What was not read, and why. They quote nothing from the file's sentences."""
    encoding: str = ""
    """Empty for UTF-8."""

    @property
    def duplicates(self) -> int:
        return len(self.requests) - len(self.sentences)

    @property
    def repeat_rate(self) -> float:
        """The share of requests whose text came before."""
        return self.duplicates / len(self.requests) if self.requests else 0.0

    def without(self, other: "Corpus") -> "Corpus":
        taken = {sentence.text for sentence in other.sentences}
        return replace(
            self,
            requests=tuple(s for s in self.requests if s.text not in taken),
            sentences=tuple(s for s in self.sentences if s.text not in taken),
        )

    def account(self) -> list[str]:
        """Tell the user how a file of theirs was understood."""
        if not self.is_private or not self.sentences:
            return []
        count, first = len(self.sentences), excerpt(self.sentences[0].text, 100)
        found = f"{count:,} distinct {'sentence' if count == 1 else 'sentences'}"
        how = f"{self.layout}, in {self.encoding}" if self.encoding else self.layout
        return [f"Read {self.name} as {how}: {found}. The first is {first}", *self.remarks]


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
            raise InputError(
                f"`{name}` is a built-in corpus.",
                f"Leave out --corpus-format, --text-column and --encoding, or give ./{name}.",
            )
        return _distinct(name, registry.corpora[name].sentences(), is_private=False)
    if name != STDIN and not os.path.exists(name):  # noqa: PTH110 (Path raises on a long name)
        raise unknown("corpus or file", name, registry.corpora, "Or give a text file.")
    data = read_standard_input() if name == STDIN else read_bytes(Path(name))
    name = "standard input" if name == STDIN else Path(name).name
    text, used = decode(data, name, encoding)
    corpus = replace(_from_text(name, text, layout, column), encoding=used)
    if used and not encoding and not used.lower().startswith("utf"):
        doubt = f"{used} is a guess. If letters are wrong in {name}, give --encoding."
        return replace(corpus, remarks=(*corpus.remarks, doubt))
    return corpus


def _from_text(name: str, text: str, layout: str | None, column: str | None) -> Corpus:
    if text.count("\n") > MAX_LINES:
        raise InputError(f"{name} has over {MAX_LINES:,} lines.", "Give a part of it.")
    try:
        reading = read_layout(_COLOUR_CODE.sub("", text), layout, column)
    except Unreadable as error:
        raise InputError(f"{name} {error.cause}", error.remedy) from None
    requests, left_out = _sentences(reading)
    corpus = _distinct(name, requests, is_private=True)
    remarks = _remarks(corpus, reading, left_out)
    if not requests:
        raise InputError(
            " ".join([f"{name}, read as {reading.layout}, holds no sentences.", *remarks]),
            "Write one on each line, or choose another --corpus-format.",
        )
    return replace(corpus, layout=reading.layout, remarks=remarks)


def _sentences(reading: Reading) -> tuple[list[Sentence], Counter[str]]:
    sentences, left_out = [], Counter[str]()
    for raw in reading.texts:
        text = raw if raw.isascii() and "\0" not in raw else _normalised(raw)
        text = " ".join(text.split())
        if not _LETTER_OR_DIGIT.search(text):
            left_out["with no letter or digit"] += 1
        elif len(text) > MAX_CHARACTERS:
            left_out[f"of over {MAX_CHARACTERS:,} characters"] += 1
        else:
            sentences.append(
                Sentence(text, reading.frozen.get(raw, {}), reading.frozen_by.get(raw, {}))
            )
    return sentences, left_out


def _normalised(text: str) -> str:
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text))


def _remarks(corpus: Corpus, reading: Reading, left_out: Counter[str]) -> tuple[str, ...]:
    name, remarks = corpus.name, []
    if passed := [f"{what} ({count:,})" for what, count in reading.passed_over.items() if count]:
        remarks.append(f"Passed over in {name}: {', '.join(passed)}.")
    remarks += (f"Left out of {name}: {count:,} {why}." for why, count in left_out.items())
    if methods := {method for made in reading.frozen_by.values() for method in made.values()}:
        remarks.append(f"The phonemes in {name} were frozen with {'+'.join(sorted(methods))[:60]}.")
    if corpus.duplicates:
        remarks.append(
            f"{corpus.duplicates:,} of the {len(corpus.requests):,} texts in {name} repeat an "
            f"earlier one, a repeat rate of {corpus.repeat_rate:.1%}. They never count as novel."
        )
    return (*remarks, *filter(None, [reading.advice]))


def _distinct(name: str, sentences: Iterable[Sentence], *, is_private: bool) -> Corpus:
    distinct: dict[str, Sentence] = {}
    requests = tuple(distinct.setdefault(sentence.text, sentence) for sentence in sentences)
    return Corpus(name, requests, tuple(distinct.values()), is_private)
