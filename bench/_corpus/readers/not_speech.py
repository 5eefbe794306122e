"""Refuses what a reader could turn into sentences, but nobody means to have spoken."""

import re
from dataclasses import replace

from bench._corpus.readers import logs
from bench._corpus.readers.reading import Reading, Source, Unreadable, sample, share

_AS_IT_IS = "To speak it as it is, name its --corpus-format, such as `lines`."
_CONVERT = "Save its text as plain text."
# How the file begins, what it then is, and the remedy.
_FORMATS = (
    (r"<!doctype html|<html\b", "an HTML page", _CONVERT),
    (r"<\?xml|<speak\b", "XML or SSML", f"Take out the tags. {_AS_IT_IS}"),
    (r"\{\\rtf|\\documentclass", "a word processor's file (RTF or LaTeX)", _CONVERT),
    (r"version https://git-lfs", "a Git LFS pointer", "Fetch the file itself with `git lfs pull`."),
)
# What is found in a text, what the text then is, and the remedy.
_CONTENTS = (
    (r"\bHTTP/\d|\b(?:GET|POST) +\"?/", "lines of an access log", logs.REMEDY),
    (r"</[\w:]+>|<[\w:]+ [\w:-]+=|<\w+ ?/>", "HTML or XML markup", "Take out the tags."),
    (r"\b[a-z]+[1-5] (?:\S )?[a-z]+[1-5]\b", "syllables of pinyin", "Keep the characters alone."),
    (r"^[A-Za-z][\w-]*\d[-.:=_][^\W\d]|\.wav$", "ids or file names", "Put a tab after each id."),
    (r"^[a-z_][\w.-]*(?:: | ?= ?)\S|[{}]$|\);$|\\u\w{4}", "settings or code", "Save it as CSV."),
)
_LEVEL = re.compile(r'\b(?:INFO|DEBUG|TRACE)\b|level"?[=:] ?"?(?:info|debug)')
# In a log, `Cleaned: 'Hello'` and `Loaded 3 voices` are the program's words and not a request's.
_MESSAGES = (rf": |{_LEVEL.pattern}|\d(?!.*[.!?。！？]\W?$)", "a log's own messages", logs.REMEDY)


def check_format(text: str) -> None:
    for opening, what, remedy in _FORMATS:
        if re.match(opening, text.lstrip(), re.IGNORECASE):
            raise Unreadable(f"is {what}, not a list of sentences.", remedy)


def checked(reading: Reading, source: Source) -> Reading:
    """Refuse the reading if half of its texts are not speech. Add a doubt if a tenth are."""
    texts, doubts = [text[:300] for text in sample(reading.texts)], list(reading.doubts)
    is_log = share(_LEVEL.search, source.filled) >= 0.3
    for pattern, what, remedy in (_MESSAGES, *_CONTENTS) if is_log else _CONTENTS:
        count = sum(re.search(pattern, text) is not None for text in texts)
        if count >= max(2, len(texts) / 2):
            raise Unreadable(f"seems to hold {what}, not speech.", f"{remedy} {_AS_IT_IS}")
        if count >= max(1, len(texts) / 10):
            doubts.append(f"Some texts seem to hold {what}, and are spoken as they are.")
    return replace(reading, doubts=doubts)
