"""Text logs, whose lines begin with a time or a level."""

import re
from collections import Counter

from bench._corpus.readers.reading import Reading, Source, Unreadable, sample, share

REMEDY = "Log each request as JSON with an `input`, or cut the texts out, one on each line."

_DATE = r"(?:\d{4}[-/]\d\d[-/]\d\d|\d\d?[-/.]\w{1,3}[-/.]\d{2,4}|[A-Z][a-z]{2} +\d\d?)"
_TIME = r"\d\d?:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z| ?[+-]\d\d:?\d\d| UTC| GMT| [AP]M)?"
_STAMP = rf"(?:\[?{_DATE}[T :]{_TIME}\]?|\[?{_TIME}\]?(?! +[a-z]+ )):?"
_LEVEL = r"(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|CRITICAL|FATAL)"
PREFIXED = re.compile(rf"{_STAMP} +(?!-->)|\[?(?:INFO|DEBUG)\b[\]: ]")
# A logger's name is told from a first word by its dots, its brackets or the level after it.
_PREFIX = re.compile(
    rf"(?:{_STAMP} +|\[?(?P<level>{_LEVEL})\b\]?(?::[\w.]+:|:)? *|- +"
    rf"|[\w.]+ +(?:- +)?(?=\[?{_LEVEL}\b)|\[[\w.:-]+\]:? +|[a-z_]\w*[._][\w.:]+(?::| -) +){{1,8}}"
)
_TROUBLE = ("WARN", "WARNING", "ERROR", "CRITICAL", "FATAL")
_COLUMNS = re.compile(r"\t|\||^\S*[,;][^\s\d]")
_FIELD = re.compile(r"""\b(?:input|text)[=:] ?(["'])((?:\\.|(?!\1)[^\\])*)\1(?!\w)""")
_MACHINERY = re.compile(r"""\{\s*["']|\w=\S|\bHTTP/\d|\b(?:GET|POST) /|^\d{3} [A-Z]{2}""")


def is_log(source: Source) -> bool:
    return share(PREFIXED.match, source.filled) >= 0.5


def is_text_log(source: Source) -> bool:
    """A table with a column of times is left to the reader of tables."""
    some = [PREFIXED.sub("", line, count=1) for line in sample(source.filled)]
    is_table = share(_COLUMNS.search, some) > 0.5 and not any(map(_FIELD.search, some))
    return source.column is None and is_log(source) and not is_table


def read_log(source: Source) -> Reading:
    lines = source.filled
    if any(map(_FIELD.search, sample(lines))):
        quoted = (m[2].encode("ascii", "backslashreplace") for m in map(_FIELD.search, lines) if m)
        texts = [text.decode("unicode_escape", "replace") for text in quoted]
        others = {"other line": len(lines) - len(texts)}
        return Reading("a log, its quoted inputs", texts, others, override=None)
    texts, passed_over = [], Counter[str]()
    for line in lines:
        if not (prefix := _PREFIX.match(line)):
            passed_over["line without a time or a level"] += 1
        elif prefix["level"] in _TROUBLE:
            passed_over["warning or error"] += 1
        elif _MACHINERY.search(text := line[prefix.end() :]):
            passed_over["line of fields or HTTP"] += 1
        else:
            texts.append(text)
    if passed_over["line of fields or HTTP"] * 4 > len(lines):
        raise Unreadable("is a log in which speech cannot be told from the other fields.", REMEDY)
    doubt = "All that follows a line's time and level is spoken. Remove lines that are no request."
    return Reading("a log, without its times and levels", texts, passed_over, [doubt])
