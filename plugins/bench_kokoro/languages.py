"""Kokoro's languages. The first letter of an official voice's name gives its own."""

import re

from bench import InputError, Options
from bench.languages import primary

AMERICAN, BRITISH = "en-us", "en-gb"
_BY_LETTER = {"a": AMERICAN, "b": BRITISH, "e": "es", "f": "fr-fr", "h": "hi", "i": "it"}
_BY_LETTER |= {"j": "ja", "p": "pt-br", "z": "zh"}
_OFFICIAL_NAME = re.compile(r"(?:^|[/\\:])([a-z])[fm]_[^/\\]*$")


def voice_language(options: Options, asked: str | None) -> str:
    """A blend has that of its first voice. A voice of another name is taken to be American."""
    spoken(asked)
    name = _OFFICIAL_NAME.search((options["voice"] or "").partition("+")[0])
    return _BY_LETTER.get(name[1], AMERICAN) if name else AMERICAN


def spoken(language: str | None) -> str:
    """Return Kokoro's own form of a language, such as "pt-br" for "pt"."""
    known = list(_BY_LETTER.values())
    if language in known:
        return language
    if found := next((each for each in known if primary(each) == primary(language)), None):
        return found
    raise InputError(f"Kokoro does not speak `{language}`.", f"It speaks {', '.join(known)}.")


def frozen_key(language: str) -> str:
    return "kokoro" if language == AMERICAN else f"kokoro/{language}"
