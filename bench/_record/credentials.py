"""Judges by its name and its form whether a value may be a credential."""

import re
from contextlib import suppress

from bench._record import locations

# Looked for anywhere in a name, since `accesskey` and `DBPWD` mark no boundary.
_STEMS = re.compile(
    r"key(?!word|frame|board)|tok(?:$|en(?!s|i[sz]))|secret|(?<!by)pass(?!es|age|through)|psk"
    r"|pw(?:$|d|ord)|(?<!s)pin$|cred|bearer|auth(?!or(?!i[sz]))|licen[cs]e|cookie|jwt|signature|webhook"
    r"|contrase|senha|kennwort"
)
_WORDS = {"cvv", "otp", "totp", "pat", "sas", "sig", "salt", "dsn", "code", "serial"}
# As a name's last word, these make it a fact about a credential or a token: `token_rate`.
_ABOUT = {"chunk", "count", "env", "length", "limit", "memory", "ms", "rate", "size", "threads"}
_TOO_SMALL = re.compile(r"(?i)-?\d{1,2}|true|false|none")
_SETTINGS = {
    *("accent", "backend", "checkpoint", "codec", "config", "device", "dialect", "dtype"),
    *("algorithm", "attention", "implementation", "kernel", "strategy"),
    *("emotion", "engine", "format", "lang", "language", "level", "locale", "method", "mode"),
    *("model", "phonemizer", "precision", "preset", "provider", "providers", "quality"),
    *("quantization", "revision", "runtime", "sampler", "scheduler", "seed", "solver", "speaker"),
    *("style", "tokenizer", "variant", "version", "vocoder", "voice", "voices", "weights"),
}
_QUALIFIERS = {"id", "name", "type"}
_PERSONS = {"account", "email", "login", "user", "username"}
_SHORTEST_PASSWORD = 8
_LARGEST_NUMBER = 9_999_999
# Free text, or a run of characters that is too long, or too mixed, to be a word or a number.
_NOT_PLAIN = re.compile(r"\s|[^\W_]{24}|\d{16}|(?=[^\W_]{9})(?:[^\W\d_]+\d|\d+[^\W\d_])")


def names_a_credential(name: str) -> bool:
    words = _words(name)
    if words[-1] in _ABOUT or words[-2:] in (["lang", "code"], ["language", "code"]):
        return False
    return any(word in _WORDS or _STEMS.search(word) for word in words)


def is_credential(name: str, value: str) -> bool:
    """A switch or a small count is none, as in `two_pass=true` and `eos_token_id=2`."""
    return names_a_credential(name) and not _TOO_SMALL.fullmatch(value)


def may_be_secret(name: str, value: str) -> bool:
    """Judge an option that nobody declared. No list has every name that a credential goes by, so
    a value is secret unless something shows that it is not."""
    subject = next((word for word in reversed(_words(name)) if word not in _QUALIFIERS), "")
    if is_credential(name, value) or subject in _PERSONS:
        return True
    if len(value) < _SHORTEST_PASSWORD or _is_numbers(value):
        return False
    is_setting = subject in _SETTINGS or locations.is_file(value)
    return not is_setting or bool(_NOT_PLAIN.search(value))


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    return re.findall(r"[^\W\d_]+", spaced.lower()) or [""]


def _is_numbers(value: str) -> bool:
    with suppress(ValueError):
        numbers = [abs(float(each)) for each in value.strip("[]()").split(",")]
        return max(numbers) <= _LARGEST_NUMBER
    return False
