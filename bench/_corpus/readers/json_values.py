"""Finds the JSON in a file: one document, many, or the bodies of requests in a log."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from bench._corpus.readers import logs
from bench._corpus.readers.cells import TEXT_NAMES
from bench._corpus.readers.reading import Source, Unreadable, sample, share

# A line of dialogue may begin with `["`, but then a word follows the bracket that closes it.
_OPENING = re.compile(
    r'(?!\s*\["[^"\n]*"\] *\w)(?:\s|(?://|#).*\n){0,100}(?:\{\s*["\'}]|\[\s*(?:[{"\]]|\[\s*[{"\d]))'
)
_NOT_SPACE = re.compile(r"\S")
_STRING_OR_SLIP = re.compile(r'(?m)("(?:[^"\\\n]|\\.)*"?)|,(?=\s*[}\]])|^[ \t]*(?://|#).*')
_TEXT_KEY = re.compile(rf"""["'](?:{"|".join(sorted(TEXT_NAMES))})\\?["']\s*:\s*\\?["']""")
_PYTHON_VALUE = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|True|False|None""")
_DECODER = json.JSONDecoder(strict=False)


def is_json(source: Source) -> bool:
    is_json_lines = share(lambda line: isinstance(parse_line(line), dict), source.filled) >= 0.5
    return is_json_lines or bool(_OPENING.match(source.text)) or _has_requests(source)


def parse(source: Source) -> tuple[list[Any], int | None]:
    """Return the values and, if they were found line by line, how many lines held none."""
    with suppress(ValueError, RecursionError):
        return list(_values(source.text)), None
    try:  # Comments and trailing commas are forgiven, at some cost in time.
        return list(_values(_STRING_OR_SLIP.sub(lambda match: match[1] or "", source.text))), None
    except (ValueError, RecursionError) as error:
        fault = "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
    # A log may have a prefix on each line, other lines between, or a last one cut short.
    parsed = [parse_line(line) for line in source.filled if line.strip(" \t,[]")]
    values = [value for value in parsed if value is not None]
    if (not values or len(values) * 2 < len(parsed)) and not _has_requests(source):
        remedy = "Correct it, or read it as it is with `--corpus-format lines`."
        raise Unreadable(f"is not valid JSON: {fault}.", remedy)
    return values, len(parsed) - len(values)


def parse_line(line: str) -> Any:
    """Return the string that the line is, or the object that it holds, or None."""
    if (start := 0 if line.startswith('"') else line.find("{")) < 0:
        return None
    body = line[start:].rstrip(" \t\r\n,")
    try:
        if body.startswith("{'"):  # Python's `repr`.
            body = _PYTHON_VALUE.sub(lambda match: json.dumps(ast.literal_eval(match[0])), body)
        value, end = _DECODER.raw_decode(body)
    except (ValueError, SyntaxError, RecursionError):
        return None
    # A log may go on after the body, with a status or a time.
    return value if end == len(body) or logs.PREFIXED.match(line) else None


def _has_requests(source: Source) -> bool:
    """In a log, one request is enough. Elsewhere it may be an example in a page of prose."""
    some = source.filled if logs.is_log(source) else sample(source.filled)
    requests = (line for line in some if "{" in line and _TEXT_KEY.search(line))
    count = sum(isinstance(parse_line(line), dict) for line in requests)
    is_common = count >= max(2, len(some) / 10) and "```" not in source.text
    return is_common or (count > 0 and logs.is_log(source))


def _values(text: str) -> Iterator[Any]:
    position = 0
    while start := _NOT_SPACE.search(text, position):
        value, position = _DECODER.raw_decode(text, start.start())
        yield value
