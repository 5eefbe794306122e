"""Refuses what a reader could turn into sentences, but nobody means to have spoken."""

import re
from dataclasses import replace

from bench._corpus.readers import logs
from bench._corpus.readers.markdown import FRONT_MATTER
from bench._corpus.readers.reading import TEMPLATE_TAG, Reading, Source, Unreadable, sample, share

_TEMPLATE = "a template (Jinja or the like)", "Render it, and give the text that comes out."
_LIST_THEM = "Copy its sentences into a plain text file, one on each line."
# Keys, up to what no script or list of ids has: nesting, a block, or a snake_case key's quotes.
_YAML = r"""(?x) (?:(?:\#.*|---.*|(?:-[ ])?[^\s:\#-][^\s:]*:(?:[ ].*)?)\n\s*){0,50}?
    (?: [a-z_][\w.-]*:[ ]*(?:[|>][+-]?\s|\n\s*(?:\#.*\s+)?-[ ]|\n+[ ]+[^\s:]+:\s)
    | (?:[^\s:]+:[ ]*|-[ ][\w-]+:.*)\n+[ ]+[a-z_][\w.-]*:\s | [a-z]+_[a-z_]+:[ ]+["'] )"""
# How the file begins, what it then is, and the remedy.
_FORMATS = (
    (r"(?i)<!doctype html|<html\b", "an HTML page", _LIST_THEM),
    (r"(?i)<\?xml|<speak\b", "XML or SSML", "Take out the tags, or give `--corpus-format lines`."),
    (r"\{\\rtf|\\documentclass", "a word processor's file (RTF or LaTeX)", _LIST_THEM),
    (r"\{[%#]|<%", *_TEMPLATE),
    (_YAML, "YAML", _LIST_THEM),
    (r"\W{0,2}[\d./]{6,10}, \d\d?:[\d:]+\W?[\w.]{0,4}(?:\]| -) ", "a chat's export", _LIST_THEM),
    (r"version https://git-lfs", "a Git LFS pointer", "Fetch the file itself with `git lfs pull`."),
)
# What is found in a text, what the text then is, and the remedy.
_CONTENTS = (
    (r"\bHTTP/\d|\b(?:GET|POST) +\"?/", "lines of an access log", logs.REMEDY),
    (r"</[\w:]+>|<[\w:]+ [\w:-]+=|<\w+ ?/>", "HTML or XML markup", "Take out the tags."),
    (r"\b[a-z]+[1-5] (?:\S )?[a-z]+[1-5]\b", "syllables of pinyin", "Keep the characters alone."),
    (r"^[A-Za-z][\w-]*\d[-.:=_][^\W\d]|\.wav$", "ids or file names", "Put a tab after each id."),
    (r"^[a-z_][\w.-]*(?:: | ?= ?)\S|[{}]$|\);$|\\u\w{4}", "YAML or other code", _LIST_THEM),
)
_LEVEL = re.compile(r'\b(?:INFO|DEBUG|TRACE)\b|level"?[=:] ?"?(?:info|debug)')
# In a log, `Cleaned: 'Hello'` and `Loaded 3 voices` are the program's words and not a request's.
_MESSAGES = (rf": |{_LEVEL.pattern}|\d(?!.*[.!?。！？]\W?$)", "a log's own messages", logs.REMEDY)


def check_format(text: str) -> None:
    start = FRONT_MATTER.sub("", text[:20_000]).lstrip()
    for opening, what, remedy in _FORMATS:
        if re.match(opening, start):
            raise Unreadable(f"is {what}, not a list of sentences.", remedy)


def checked(reading: Reading, source: Source) -> Reading:
    """Refuse the reading if half of its texts are not speech. Add a doubt if a tenth are."""
    texts, doubts = [text[:300] for text in sample(reading.texts)], list(reading.doubts)
    as_it_is = f"To speak it as it is, give {reading.override}."
    # A template's other lines are plain, so a few tags are enough.
    if share(TEMPLATE_TAG.search, texts) >= 0.1:
        raise Unreadable(f"seems to hold {_TEMPLATE[0]}.", f"{_TEMPLATE[1]} {as_it_is}")
    is_log = share(_LEVEL.search, source.filled) >= 0.3
    for pattern, what, remedy in (_MESSAGES, *_CONTENTS) if is_log else _CONTENTS:
        count = sum(re.search(pattern, text) is not None for text in texts)
        if count >= max(2, len(texts) / 2):
            raise Unreadable(f"seems to hold {what}, not speech.", f"{remedy} {as_it_is}")
        if count >= max(1, len(texts) / 10):
            doubts.append(f"Some texts seem to hold {what}, and are spoken as they are.")
    return replace(reading, doubts=doubts)
