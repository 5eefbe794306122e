"""Text to espeak's phonemes, a string for each sentence, as Piper speaks them one at a time."""

import re
import unicodedata
from importlib.util import find_spec

from bench import InputError, Unavailable

# A stop before a small letter ends an abbreviation, and not a clause.
_CLAUSE = re.compile(r"(.+?)(?:([,;:!?]|\.(?! [a-z]))[.!?\"'”’)]*(?:\s+|$)|$)")
_SENTENCE_ENDS = tuple(".!?")


class PiperPhonemizer:
    name = "piper"

    def __init__(self, voice: str) -> None:
        from piper.phonemize_espeak import EspeakPhonemizer

        self._voice, self._espeak = voice, EspeakPhonemizer()

    def __call__(self, text: str) -> list[str]:
        return ["".join(sentence) for sentence in self._espeak.phonemize(self._voice, text)]


class EspeakPhonemizer:
    """The espeak that comes with Kokoro, given a clause at a time as Piper gives it."""

    name = "espeak"

    def __init__(self, voice: str) -> None:
        import espeakng_loader
        from phonemizer.backend import EspeakBackend
        from phonemizer.backend.espeak.wrapper import EspeakWrapper

        EspeakWrapper.set_library(espeakng_loader.get_library_path())
        EspeakWrapper.set_data_path(espeakng_loader.get_data_path())
        # Piper names espeak's voices, and this library their languages.
        voices = EspeakWrapper().available_voices()
        by_file = {v.identifier.rpartition("/")[2].lower(): v.language for v in voices}
        try:
            self._espeak = EspeakBackend(
                by_file.get(voice.lower(), voice),
                punctuation_marks="¿",  # It strips these, and numbers such as 1,000.5 need theirs.
                with_stress=True,
                language_switch="remove-flags",
            )
        except RuntimeError as error:
            raise InputError(
                f"espeak has no voice `{voice}`.", "Choose another --voice."
            ) from error

    def __call__(self, text: str) -> list[str]:
        sentences = [""]
        for clause, mark in _CLAUSE.findall(" ".join(text.split())):
            phonemes = "".join(self._espeak.phonemize([clause], strip=True))
            sentences[-1] += unicodedata.normalize("NFD", phonemes) + mark
            if mark in _SENTENCE_ENDS:
                sentences.append("")
            elif mark:
                sentences[-1] += " "
        return list(filter(None, sentences))


def phonemizer_for(voice: str) -> PiperPhonemizer | EspeakPhonemizer:
    """Piper's package is under the GPL, so it is used only where the user has installed it."""
    try:
        return PiperPhonemizer(voice) if find_spec("piper") else EspeakPhonemizer(voice)
    except ImportError as error:
        raise Unavailable(
            f"Turning text into phonemes needs {error.name}.", "Run `pip install piper-tts`."
        ) from error
