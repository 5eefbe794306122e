"""Tells a sentence from what is kept beside one: ids, paths, phonemes and column names."""

import re

TEXT_NAMES = frozenset({"text", "sentence", "input", "transcript", "transcription", "utterance"})
"""A column with one of these names is the one to speak."""
NEVER_TEXT_NAMES = frozenset(
    {"id", "no", "nr", "num", "number", "index", "idx", "key", "#", "date", "time", "timestamp"}
    | {"path", "file", "filename", "audio", "wav", "speaker", "voice", "language", "lang", "locale"}
    | {"duration", "category", "model", "accent", "gender", "age", "user_agent", "instruction"}
)
SILENT_ROLES = ("system", "developer", "tool", "function", "function_call", "observation")
SILENT = "system or tool message"
_OTHER_NAMES = frozenset(
    {"prompt", "content", "message", "phrase", "line", "script", "body", "caption", "quote"}
    | {"name", "title", "label", "source", "note", "comment"}
)

_STOP = re.compile(r"""[.!?…。！？।][ »"'”’)\]」』*_]{0,4}$""")
_PATH = re.compile(r"\.(?:wav|mp3|flac|ogg|opus|m4a|sph|webm|npy|pt)$|^\S*[/\\]\S*$", re.IGNORECASE)
_ID = re.compile(r"(?=\D*\d)[\w#./\\:+-]+|\d[\d\s./:,TZ+-]*|[0-9a-f]{8,}")
_PHONEMES = re.compile(r"[ˈˌːɐ-ʯ]|\b[AEIOU][A-Z][012]\b")
_LETTER = re.compile(r"[^\W\d_]")


def ends_a_sentence(text: str) -> bool:
    return _STOP.search(text[-5:]) is not None


def is_path(cell: str) -> bool:
    return len(cell) < 1000 and not ends_a_sentence(cell) and _PATH.search(cell) is not None


def is_id(cell: str) -> bool:
    """Numbers, dates, codes and paths."""
    is_one_word_sentence = ends_a_sentence(cell) and _LETTER.search(cell)
    return is_path(cell) or (_ID.fullmatch(cell) is not None and not is_one_word_sentence)


def is_wording(cell: str) -> bool:
    return bool(_LETTER.search(cell)) and not is_id(cell) and not _PHONEMES.search(cell)


def is_sentence(cell: str) -> bool:
    return is_wording(cell) and (ends_a_sentence(cell) or cell.count(" ") >= 3)


def plain_name(name: str) -> str:
    """Return a column's name without its case, its plural, or the keys that lead to it."""
    return name.strip(" \"'*:").lower().rpartition(".")[2].removesuffix("s")


def is_text_name(name: str) -> bool:
    return plain_name(name) in TEXT_NAMES


def is_column_name(cell: str) -> bool:
    words = re.split(r"[\s_-]+", cell.strip(" \"'*:").lower())
    known = TEXT_NAMES | NEVER_TEXT_NAMES | _OTHER_NAMES
    is_known = words[-1] in known or words[-1].removesuffix("s") in known
    return len(words) <= 2 and (is_known or words[0] in TEXT_NAMES) and not ends_a_sentence(cell)
