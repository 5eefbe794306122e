"""English text to phonemes, for sentences that have none frozen. Slow to import."""

import re
from types import SimpleNamespace

import spacy.util
from misaki import en, espeak


class Phonemizer:
    """misaki where its spaCy model is installed, else espeak. misaki would install it unasked."""

    def __init__(self) -> None:
        self._espeak = espeak.EspeakFallback(british=False)
        has_tagger = spacy.util.is_package("en_core_web_sm")
        self._misaki = en.G2P(fallback=self._espeak, unk="") if has_tagger else None
        self.name = "misaki" if has_tagger else "espeak"

    def __call__(self, text: str) -> str:
        if self._misaki:
            phonemes, _ = self._misaki(text)
        else:
            phonemes, _ = self._espeak(SimpleNamespace(text=_numbers_without_punctuation(text)))
        return " ".join(str(phonemes or "").split())


def _numbers_without_punctuation(text: str) -> str:
    """espeak is given text in pieces, cut at each comma and stop: also at those of 3,000.25."""
    text = re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", text)
    return re.sub(r"(?<=\d)\.(\d+)", lambda match: f" point {' '.join(match[1])}", text)
