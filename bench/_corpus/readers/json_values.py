"""JSON and JSON Lines: lists of strings, data sets, and logs of requests."""

import ast
import json
import re
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from bench._corpus.readers import logs
from bench._corpus.readers.cells import TEXT_NAMES, plain_name
from bench._corpus.readers.columns import Column, choose_column
from bench._corpus.readers.json_entries import Entries, find_entries, ungrouped
from bench._corpus.readers.reading import Reading, Source, Unreadable, sample, share

_Path = tuple[str, ...]

_DEEPEST = 6
_MOST_KEYS = 200
_OPENING = re.compile(r'(?:\s|(?://|#).*\n){0,100}(?:\{\s*["\'}]|\[\s*(?:[{"\]]|\[\s*["\d]))')
_NOT_SPACE = re.compile(r"\S")
_STRING_OR_SLIP = re.compile(
    r'(?P<string>"(?:[^"\\\n]|\\.)*"?)|,(?=\s*[}\]])|^[ \t]*(?://|#).*', re.MULTILINE
)
_SPEECH_ROUTE = "audio/speech"
_ROUTE_KEYS = ("url", "path", "endpoint", "route", "uri")
_REQUEST_LINE = re.compile(r"(?:POST \S*)?/v\d+/\S+(?: HTTP\S+)?$")
_TEXT_KEY = re.compile(rf"""["'](?:{"|".join(sorted(TEXT_NAMES))})\\?["']\s*:""")
_PYTHON_VALUE = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|True|False|None""")
_DECODER = json.JSONDecoder(strict=False)


def is_json(source: Source) -> bool:
    text, lines = source.text, source.lines
    some = [line for line in sample(lines) if line.strip()]
    if share([isinstance(_parse_line(line), dict) for line in some]) >= 0.5:
        return True
    if _has_requests_among_other_lines(lines):
        return True
    # A line of dialogue may begin with `["`, but then it does not go on like JSON.
    return bool(_OPENING.match(text)) and not re.match(r'\s*\["[^"\n]*"\] *\w', text)


def read_json(source: Source) -> Reading:
    wanted = source.column
    layout, entries = _parse(source.text, source.lines, wanted)
    speech = _speech_requests(entries.items)
    passed_over = entries.passed_over | {"other request": len(entries.items) - len(speech)}
    if not any(map(_has_text, sample(speech))):
        speech = ungrouped(speech, wanted)
    if all(isinstance(item, str) for item in speech) and wanted is None:
        return Reading(f"{layout} strings", speech, passed_over)
    records = [_as_record(item) for item in speech]
    some = [dict(_leaves(record)) for record in sample(records)]
    paths = list(dict.fromkeys(path for leaves in some for path in leaves))[:_MOST_KEYS]
    if not paths:
        raise Unreadable("holds JSON with no text in it.", "Give a list of strings or of objects.")
    columns = [
        Column(number, ".".join(path), [leaves.get(path, "") for leaves in some])
        for number, path in enumerate(paths, 1)
    ]
    if wanted is None and all(map(_is_frozen, records)):
        wanted = "text"
    chosen = choose_column(columns, wanted)
    path = paths[chosen.number - 1]
    found = [(text, record) for record in records if (text := _follow(record, path))]
    return Reading(
        f"{layout}, key {chosen.title}",
        [text for text, _ in found],
        passed_over | {"entry without text": len(records) - len(found)},
        frozen=_by_model(found, "frozen"),
        frozen_by=_by_model(found, "frozen_by"),
    )


def _has_requests_among_other_lines(lines: Sequence[str]) -> bool:
    """In a log, one is enough. Elsewhere it may be an example in a page of prose."""

    def is_request(line: str) -> bool:
        return "{" in line and bool(_TEXT_KEY.search(line)) and _has_text(_parse_line(line))

    if logs.is_log(lines):
        return any(map(is_request, lines))
    some = [line for line in sample(lines) if line.strip()]
    count = sum(map(is_request, some))
    return count >= max(2, len(some) / 10) and not any(line.startswith("```") for line in some)


def _parse(text: str, lines: Sequence[str], wanted: str | None) -> tuple[str, Entries]:
    """Return the layout's name too."""
    try:
        documents = _documents(text)
    except (ValueError, RecursionError) as error:
        # A log may have a prefix on each line, other lines between, or a last one cut short.
        parsed = [_parse_line(line) for line in lines if line.strip(" \t,[]")]
        items = [item for item in parsed if item is not None]
        is_mostly_other = len(items) * 2 < len(parsed) or not items
        if is_mostly_other and not _has_requests_among_other_lines(lines):
            raise Unreadable(
                f"is not valid JSON: {_fault(error)}.",
                "Correct it, or read it as it is with `--corpus-format lines`.",
            ) from error
        return "JSON Lines", Entries(items, {"line that is not JSON": len(parsed) - len(items)})
    if len(documents) == 1:
        entries = find_entries(documents[0], wanted)
        return f"JSON ({entries.joined} lists joined)" if entries.joined > 1 else "JSON", entries
    return "JSON Lines", Entries(documents)


def _documents(text: str) -> list[Any]:
    """Read one value or many. Comments and trailing commas are forgiven, at some cost in time."""
    try:
        return list(_values(text))
    except ValueError:
        return list(_values(_STRING_OR_SLIP.sub(lambda match: match["string"] or "", text)))


def _values(text: str) -> Iterator[Any]:
    position = 0
    while start := _NOT_SPACE.search(text, position):
        value, position = _DECODER.raw_decode(text, start.start())
        yield value


def _parse_line(line: str) -> Any:
    start = 0 if line.lstrip().startswith('"') else line.find("{")
    if start < 0:
        return None
    body = line[start:].rstrip(" \t,")
    try:
        if body.startswith("{'"):
            body = _PYTHON_VALUE.sub(_as_json, body)
        value, end = _DECODER.raw_decode(body.lstrip())
    except (ValueError, SyntaxError, RecursionError):
        return None
    # A log may go on after the body, with a status or a time.
    return value if end == len(body.lstrip()) or logs.has_prefix(line) else None


def _as_json(match: re.Match[str]) -> str:
    """Python's `repr`, piece by piece: parsing it whole takes several times as long."""
    piece = match[0]
    if "\\" in piece:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Of escapes that Python does not know.
            return json.dumps(ast.literal_eval(piece))
    if piece[0] == "'":
        return '"' + piece[1:-1].replace('"', '\\"') + '"'
    return piece if piece[0] == '"' else "null"


def _fault(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"line {error.lineno}, column {error.colno}: {error.msg}"
    return "it is nested too deeply" if isinstance(error, RecursionError) else str(error)


def _speech_requests(items: list[Any]) -> list[Any]:
    """In a gateway's log, requests for embeddings have an `input` too."""
    leaves = (leaf for item in sample(items) if isinstance(item, dict) for leaf in _leaves(item))
    places = {
        path
        for path, value in leaves
        if path[-1].lower() in _ROUTE_KEYS or _REQUEST_LINE.match(value)
    }
    places = set(sorted(places)[:_MOST_KEYS])
    speech = [i for i in items if any(_SPEECH_ROUTE in _follow(i, path) for path in places)]
    return speech or items


def _has_text(item: Any) -> bool:
    leaves = _leaves(item) if isinstance(item, dict) else ()
    return any(plain_name(path[-1]) in TEXT_NAMES for path, _ in leaves)


def _is_frozen(record: dict[str, Any]) -> bool:
    """Our own layout is never guessed at: its text may be numbers, or spelt in phonemes."""
    return isinstance(record.get("text"), str) and isinstance(record.get("frozen"), dict)


def _as_record(item: Any) -> dict[str, Any]:
    if isinstance(item, list):
        return {str(number): value for number, value in enumerate(item, 1)}
    return item if isinstance(item, dict) else {"text": item}


def _leaves(node: dict[str, Any], path: _Path = ()) -> Iterator[tuple[_Path, str]]:
    for key, value in node.items():
        if isinstance(inner := _opened(value), dict) and len(path) < _DEEPEST:
            yield from _leaves(inner, (*path, key))
        elif isinstance(inner, str):
            yield (*path, key), inner.strip()


def _follow(node: Any, path: _Path) -> str:
    for key in path:
        node = _opened(node)
        node = node.get(key) if isinstance(node, dict) else None
    return node.strip() if isinstance(node, str) else ""


def _opened(value: Any) -> Any:
    """Logs often keep a request's body as a string of JSON."""
    is_body = isinstance(value, str) and value.startswith(('{"', "{'"))
    return (_parse_line(value) or value) if is_body else value


def _by_model(found: list[tuple[str, dict[str, Any]]], key: str) -> dict[str, dict[str, str]]:
    return {
        text: record[key]
        for text, record in found
        if isinstance(record.get(key), dict)
        and all(isinstance(v, str) for v in record[key].values())
    }
