"""JSON and JSON Lines: lists of strings, data sets, and logs of requests."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from bench._corpus.columns import Column, choose_column
from bench._corpus.reading import Reading, Unreadable, sample, share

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
_DECODER = json.JSONDecoder(strict=False)


def is_json(text: str, lines: Sequence[str]) -> bool:
    some = [line for line in sample(lines) if line.strip()]
    if share([isinstance(_parse_line(line), dict) for line in some]) >= 0.5:
        return True
    # A line of dialogue may begin with `["`, but then it does not go on like JSON.
    return bool(_OPENING.match(text)) and not re.match(r'\s*\["[^"\n]*"\] *\w', text)


def read_json(text: str, lines: Sequence[str], wanted: str | None) -> Reading:
    layout, items, damaged = _parse(text, lines)
    speech = _speech_requests(items)
    passed_over = {"line that is not JSON": damaged, "other request": len(items) - len(speech)}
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
    chosen = choose_column(columns, wanted)
    path = paths[chosen.number - 1]
    found = [(text, record) for record in records if (text := _follow(record, path))]
    return Reading(
        f"{layout}, key {chosen.title}",
        [text for text, _ in found],
        passed_over | {"entry without text": len(records) - len(found)},
        frozen={text: record["frozen"] for text, record in found if _has_phonemes(record)},
    )


def _parse(text: str, lines: Sequence[str]) -> tuple[str, list[Any], int]:
    """Return the layout's name, the items, and how many lines could not be read."""
    try:
        documents = _documents(text)
    except (ValueError, RecursionError) as error:
        # A log may have a prefix on each line, other lines between, or a last one cut short.
        parsed = [_parse_line(line) for line in lines if line.strip(" \t,[]")]
        items = [item for item in parsed if item is not None]
        if len(items) * 2 < len(parsed) or not items:
            raise Unreadable(
                f"is not valid JSON: {_fault(error)}.",
                "Correct it, or read it as it is with `--corpus-format lines`.",
            ) from error
        return "JSON Lines", items, len(parsed) - len(items)
    if len(documents) == 1:
        return "JSON", _items(documents[0]), 0
    return "JSON Lines", documents, 0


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
    try:
        return _DECODER.decode(line[start:].rstrip(" \t,")) if start >= 0 else None
    except (ValueError, RecursionError):
        return None


def _fault(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"line {error.lineno}, column {error.colno}: {error.msg}"
    return "it is nested too deeply" if isinstance(error, RecursionError) else str(error)


def _items(document: Any) -> list[Any]:
    """Find the list of entries in a document, however it is wrapped."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if any(isinstance(document.get(key), str) for key in ("text", "input", "sentence")):
        return [document]
    lists = dict(_lists(document))
    objects = [found for found in lists.values() if isinstance(found[0], dict | list)]
    longest = max(map(len, lists.values()), default=0)
    if objects and len(largest := max(objects, key=len)) * 2 > longest:
        return largest
    values = list(document.values())
    if not lists or (len(values) > 1 and all(isinstance(value, dict) for value in values)):
        return values if len(values) > 1 or isinstance(values[0], str) else _items(values[0])
    # Lists side by side are columns.
    return [{k: found[n] for k, found in lists.items() if n < len(found)} for n in range(longest)]


def _lists(node: dict[str, Any], depth: int = 0) -> Iterator[tuple[str, list[Any]]]:
    for key, value in list(node.items())[:_MOST_KEYS]:
        if isinstance(value, list) and value:
            yield key, value
        elif isinstance(value, dict) and depth < _DEEPEST:
            yield from ((f"{key}.{inner}", found) for inner, found in _lists(value, depth + 1))


def _speech_requests(items: list[Any]) -> list[Any]:
    """In a gateway's log, requests for embeddings have an `input` too."""
    routes = [
        next((str(item[key]) for key in _ROUTE_KEYS if key in item), "")
        if isinstance(item, dict)
        else ""
        for item in items
    ]
    if not any(_SPEECH_ROUTE in route for route in routes):
        return items
    return [item for item, route in zip(items, routes, strict=True) if _SPEECH_ROUTE in route]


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
    is_body = isinstance(value, str) and value.startswith('{"')
    return (_parse_line(value) or value) if is_body else value


def _has_phonemes(record: dict[str, Any]) -> bool:
    frozen = record.get("frozen")
    return isinstance(frozen, dict) and all(isinstance(value, str) for value in frozen.values())
