"""Rewrites text into what the phonemisers read well, and says what it changed."""

import re
import unicodedata
from collections.abc import Callable, Iterator

_PUNCTUATION = str.maketrans(
    {"‘": "'", "’": "'", "ʼ": "'", "„": "“", "«": "“", "»": "”", "‐": "-", "‑": "-", "−": "-"}
    | {"。": ". ", "｡": ". ", "．": ". ", "、": ", ", "，": ", ", "！": "! ", "？": "? "}
    | {"；": "; ", "：": ": ", "「": "“", "」": "”", "『": "“", "』": "”", "⁄": "/"}
    | {"[": "(", "]": ")", "{": "(", "}": ")"}  # To misaki, [a](b) is an instruction.
)
_KEPT_SIGNS = frozenset("!\"#$%&'()*+,-./:;=?@\\ “”—–…£€¥¢₹°±×§")
_URL = re.compile(r"\b(?:https?://|(?=www\.))([^\s<>\"“”]*[\w/])")
_URL_SIGNS = {".": "dot", "/": "slash", ":": "colon", "=": "equals", "&": "and", "@": "at"}
# Beyond trillions a number is a code, and past some 300 digits misaki raises an error.
_LONG_NUMBER = re.compile(r"\d(?:,?\d){15,}")
_MIXED_NUMBER = re.compile(r"(?<![\d.])(\d+) ?([¼-¾⅐-⅞])")
_DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
# espeak spells out what it cannot read, and silently stops partway through a long word.
_LONG_WORD = re.compile(r"[^\W\d_]{40}(?=[^\W\d_])")


def speakable(text: str) -> tuple[str, list[str]]:
    """Return the text, and each change that a listener would notice."""
    text = _MIXED_NUMBER.sub(_as_decimal, text)
    text, changes = "".join(_plain_forms(text.translate(_PUNCTUATION))), []
    steps: dict[str, Callable[[str], str]] = {
        "an address was spelt out": lambda text: _URL.sub(_spelt_address, text),
        "a number of over 15 digits was read digit by digit": _with_spelt_numbers,
        "emoji, symbols or letters of other scripts were dropped": _without_symbols,
    }
    for change, step in steps.items():
        if (changed := step(text)) != text:
            text = changed
            changes.append(change)
    return " ".join(_LONG_WORD.sub(r"\g<0> ", text).split()), changes


def _as_decimal(match: re.Match[str]) -> str:
    return f"{match[1]}{f'{unicodedata.numeric(match[2]):.3g}'.removeprefix('0')} "


def _plain_forms(text: str) -> Iterator[str]:
    """Circled, full-width and ligatured characters become ordinary ones."""
    for character in text:
        category = unicodedata.category(character)
        if category == "Nd":
            yield str(unicodedata.decimal(character))
        elif (
            category in ("No", "Nl") and (value := unicodedata.numeric(character, None)) is not None
        ):
            yield f" {value:.3g} " if value % 1 else f" {value:.0f} "  # Apart: ①② is not twelve.
        elif character in _KEPT_SIGNS or character == "™":
            yield character
        else:
            yield unicodedata.normalize("NFKC", character)


def _spelt_address(match: re.Match[str]) -> str:
    return re.sub(r"[\W_]", lambda sign: f" {_URL_SIGNS.get(sign[0], '')} ", match[1].rstrip("/"))


def _with_spelt_numbers(text: str) -> str:
    def spelt(number: re.Match[str]) -> str:
        return f" {' '.join(_DIGITS[int(digit)] for digit in number[0].replace(',', ''))} "

    return _LONG_NUMBER.sub(spelt, text)


def _without_symbols(text: str) -> str:
    return "".join(character if _is_known(character) else " " for character in text)


def _is_known(character: str) -> bool:
    if character.isalpha():
        return unicodedata.name(character, "").startswith("LATIN")
    return character in _KEPT_SIGNS or character in "0123456789"
