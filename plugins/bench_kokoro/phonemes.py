"""Text to phonemes as Kokoro's own pipeline does it, for sentences that have none frozen."""

import re
import sys
from collections.abc import Callable
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

from bench import Unavailable
from bench_kokoro.languages import AMERICAN, BRITISH
from bench_kokoro.wheels import make_importable

_Convert = Callable[[str], tuple[Any, Any]]
# Not `misaki[ja]` and the like, which from Python 3.13 on bring an old misaki.
_PACKAGES = {
    "en": "addict espeakng-loader num2words phonemizer-fork regex spacy",
    "ja": "addict fugashi jaconv mojimoji pyopenjtalk unidic",
    "zh": "cn2an jieba ordered-set pypinyin",
}
_ESPEAK_PACKAGES = "espeakng-loader phonemizer-fork"


class Phonemizer:
    def __init__(self, language: str = AMERICAN) -> None:
        try:
            self.name, self._convert = _converter(language)
        except (ImportError, RuntimeError) as error:  # The second is for a missing dictionary.
            missing = getattr(error, "name", None) or "its dictionary"
            packages = _PACKAGES.get(language.partition("-")[0], _ESPEAK_PACKAGES)
            dictionary = " and `python -m unidic download`" if language == "ja" else ""
            raise Unavailable(
                f"Turning `{language}` text into phonemes needs {missing}.",
                f"Run `pip install {packages}`{dictionary}.",
            ) from error
        # Some releases return a bare string, whose first item would pass for the whole sentence.
        if not isinstance(self._convert("1"), tuple):
            raise Unavailable(
                f"The misaki at {sys.modules['misaki'].__file__} has another interface.",
                "Uninstall it, or take it off PYTHONPATH, and bench will fetch the one it needs.",
            )

    def __call__(self, text: str) -> str:
        return " ".join(str(self._convert(text)[0] or "").split())


def _converter(language: str) -> tuple[str, _Convert]:
    """Each is slow to import."""
    make_importable("misaki", replace_outdated=True)
    if language == "ja":
        from misaki import ja

        return "misaki", ja.JAG2P()
    if language == "zh":
        from misaki import zh

        return "misaki", zh.ZHG2P()
    from misaki import espeak

    if language not in (AMERICAN, BRITISH):
        return "espeak", espeak.EspeakG2P(language)
    fallback = espeak.EspeakFallback(british=language == BRITISH)
    if find_spec("en_core_web_sm"):  # misaki would install it unasked.
        from misaki import en

        return "misaki", en.G2P(british=language == BRITISH, fallback=fallback, unk="")
    return "espeak", lambda text: fallback(SimpleNamespace(text=_numbers_without_punctuation(text)))


def _numbers_without_punctuation(text: str) -> str:
    """espeak is given text in pieces, cut at each comma and stop: also at those of 3,000.25."""
    text = re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", text)
    return re.sub(r"(?<=\d)\.(\d+)", lambda match: f" point {' '.join(match[1])}", text)
