"""Text logs, whose lines begin with a time or a level."""

import re
from collections import Counter
from collections.abc import Sequence

from bench._corpus.readers.reading import Reading, Source, Unreadable, sample, share

_DATE = r"(?:\d{4}[-/]\d\d[-/]\d\d|\d\d?[-/.]\w{1,3}[-/.]\d{2,4}|[A-Z][a-z]{2} +\d\d?)"
_TIME = r"\d\d?:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z| ?[+-]\d\d:?\d\d| UTC| GMT| [AP]M)?"
_STAMP = rf"(?:\[?{_DATE}[T :]{_TIME}\]?|\[?{_TIME}\]?(?! +[a-z]+ )):?"
_LEVEL = r"(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|CRITICAL|FATAL)"
_START = re.compile(rf"{_STAMP} +(?!-->)|\[?(?:INFO|DEBUG)\b[\]: ]")
# A logger's name is told from a first word by its dots, its brackets or the level after it.
_PREFIX = re.compile(
    rf"(?:{_STAMP} +|\[?(?P<level>{_LEVEL})\b\]?(?::[\w.]+:|:)? *|- +"
    rf"|[\w.]+ +(?:- +)?(?=\[?{_LEVEL}\b)|\[[\w.:-]+\]:? +|[a-z_]\w*[._][\w.:]+(?::| -) +){{1,8}}"
)
_TROUBLE = ("WARN", "WARNING", "ERROR", "CRITICAL", "FATAL")
_COLUMNS = re.compile(r"\t|\||^\S*[,;][^\s\d]")
_FIELD = re.compile(r"""\b(?:input|text)[=:] ?(["'])((?:\\.|(?!\1)[^\\])*)\1(?!\w)""")
_MACHINERY = re.compile(r"""\{\s*["']|\w=\S|\bHTTP/\d|\b(?:GET|POST) /|^\d{3} [A-Z]{2}""")


def has_prefix(line: str) -> bool:
    return _START.match(line) is not None


def is_log(lines: Sequence[str]) -> bool:
    return share([has_prefix(line) for line in sample(lines) if line.strip()]) >= 0.5


def is_text_log(source: Source) -> bool:
    """A table with a column of times is left to the reader of tables."""
    if source.column is not None or not is_log(source.lines):
        return False
    some = [_START.sub("", line, count=1) for line in sample(source.filled)]
    return any(map(_FIELD.search, some)) or share([_COLUMNS.search(line) for line in some]) <= 0.5


def read_log(source: Source) -> Reading:
    filled = source.filled
    if any(_FIELD.search(line) for line in sample(filled)):
        fields = (match[2] for line in filled if (match := _FIELD.search(line)))
        texts = [_unescaped(field) for field in fields]
        return Reading("a log, its quoted inputs", texts, {"other line": len(filled) - len(texts)})
    texts, passed_over = [], Counter[str]()
    for line in filled:
        if not (prefix := _PREFIX.match(line)):
            passed_over["line without a time or a level"] += 1
        elif prefix["level"] in _TROUBLE:
            passed_over["warning or error"] += 1
        elif _MACHINERY.search(text := line[prefix.end() :]):
            passed_over["line of fields or HTTP"] += 1
        else:
            texts.append(text)
    if passed_over["line of fields or HTTP"] * 4 > len(filled):
        raise Unreadable(
            "is a log in which what was spoken cannot be told from the other fields.",
            "Log each request as JSON with an `input`, or cut the texts out, one on each line.",
        )
    advice = "All that follows a line's time and level is spoken. Remove lines that are no request."
    return Reading("a log, without its times and levels", texts, dict(passed_over), advice=advice)


def _unescaped(field: str) -> str:
    def plain(match: re.Match[str]) -> str:
        return chr(int(match[1][1:], 16)) if match[1] else " " if match[2] in "nrt" else match[2]

    return re.sub(r"\\(?:(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2})|(.))", plain, field)
