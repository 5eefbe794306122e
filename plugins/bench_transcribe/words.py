"""Counts the words of a transcript that differ from the text."""

import itertools
import re
import unicodedata

import jiwer
from whisper_normalizer.english import EnglishTextNormalizer

from bench import WordErrors
from bench.languages import ENGLISH, primary

_FOR_ENGLISH = EnglishTextNormalizer()
# Chinese and Japanese put no spaces between words, so each character counts as one.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\s\u3040-\u30ff\u3400-\u9fff]+")


def word_errors(text: str, transcript: str, language: str | None = None) -> WordErrors:
    normalise = _FOR_ENGLISH if primary(language) == ENGLISH else _without_punctuation
    written, heard = (_WORD.findall(normalise(each)) for each in (text, transcript))
    (steps,) = jiwer.process_words(" ".join(written), " ".join(heard)).alignments
    changes = []
    for is_equal, run in itertools.groupby(steps, key=lambda step: step.type == "equal"):
        stretch = list(run)
        said = written[stretch[0].ref_start_idx : stretch[-1].ref_end_idx]
        got = heard[stretch[0].hyp_start_idx : stretch[-1].hyp_end_idx]
        # "Tea cup" for "teacup" is the transcriber's spelling, and not the speaker's fault.
        if not is_equal and "".join(said) != "".join(got):
            changes.append((said, got))
    return WordErrors(
        words=len(written),
        errors=sum(max(len(said), len(got)) for said, got in changes),
        lost=sum(len(said) for said, got in changes if not got),
        changes=tuple((" ".join(said), " ".join(got)) for said, got in changes),
    )


def _without_punctuation(text: str) -> str:
    """Whisper's normaliser for other languages would also take the vowel signs out of Hindi."""
    return "".join(" " if unicodedata.category(c)[0] == "P" else c for c in text.lower())
