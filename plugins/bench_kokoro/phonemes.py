"""Text to phonemes as Kokoro's own pipeline does it, for sentences that have none frozen."""

import re
from collections.abc import Callable
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

from bench import Unavailable
from bench_kokoro.languages import AMERICAN, BRITISH
from bench_kokoro.wheels import make_importable

_Convert = Callable[[str], tuple[Any, Any]]
_EXTRAS = {
    "ja": "`pip install 'misaki[ja]'` and `python -m unidic download`",
    "zh": "`pip install 'misaki[zh]'`",
}


class Phonemizer:
    def __init__(self, language: str = AMERICAN) -> None:
        try:
            self.name, self._convert = _converter(language)
        except (ImportError, RuntimeError) as error:  # The second is for a missing dictionary.
            install = _EXTRAS.get(language, "`pip install 'misaki[en]'`")
            missing = getattr(error, "name", None) or "its dictionary"
            raise Unavailable(
                f"Turning `{language}` text into phonemes needs {missing}.", f"Run {install}."
            ) from error

    def __call__(self, text: str) -> str:
        return " ".join(str(self._convert(text)[0] or "").split())


def _converter(language: str) -> tuple[str, _Convert]:
    """Each is slow to import."""
    make_importable("misaki")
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
