"""Finds the entries in JSON, however they are wrapped, split or grouped, and the text in each."""

import re
from collections.abc import Iterator
from typing import Any

from bench._corpus.readers import logs
from bench._corpus.readers.cells import is_sentence, is_text_name
from bench._corpus.readers.columns import Column, choose_column
from bench._corpus.readers.json_values import parse, parse_line
from bench._corpus.readers.reading import Reading, Source, Unreadable, sample, share

_Path = tuple[str, ...]

_DEEPEST = 6
_MOST_KEYS = 200
_ROUTE_KEYS = ("url", "path", "endpoint", "route", "uri")
_REQUEST_LINE = re.compile(r"(?:POST \S*)?/v\d+/\S+(?: HTTP\S+)?$")


def read_json(source: Source) -> Reading:
    entries, damaged = parse(source)
    layout, passed_over = "JSON Lines", {"line that is not JSON": damaged or 0}
    if len(entries) == 1 and damaged is None:
        lists, passed_over["entry of another list"] = _entry_lists(entries[0], source.column)
        layout = f"JSON ({len(lists)} lists joined)" if len(lists) > 1 else "JSON"
        entries = [entry for found in lists for entry in found]
    if all(isinstance(entry, str) for entry in entries) and source.column is None:
        return Reading(f"{layout} strings", entries, passed_over)
    records = _speech_requests([_as_record(entry) for entry in entries])
    passed_over["other request"] = len(entries) - len(records)
    records = _ungrouped(records, (source.column or "").lower())
    some = [dict(_leaves(record)) for record in sample(records)]
    if not (paths := list(dict.fromkeys(path for leaves in some for path in leaves))[:_MOST_KEYS]):
        raise Unreadable("holds JSON with no text in it.", "Give a list of strings or of objects.")
    columns = [Column(n, ".".join(p), [s.get(p, "") for s in some]) for n, p in enumerate(paths, 1)]
    # The key of a frozen corpus is never guessed: its text may be numbers, or spelt in phonemes.
    is_frozen = ("text",) in paths and all(isinstance(r.get("frozen"), dict) for r in records)
    chosen = choose_column(columns, source.column or ("text" if is_frozen else None))
    found = [(text, r) for r in records if (text := _follow(r, paths[chosen.number - 1]))]
    return Reading(
        f"{layout}, key {chosen.title}",
        [text for text, _ in found],
        passed_over | {"entry without text": len(records) - len(found)},
        is_named=is_text_name(chosen.name),
        frozen={text: r["frozen"] for text, r in found if _is_by_model(r.get("frozen"))},
        frozen_by={text: r["frozen_by"] for text, r in found if _is_by_model(r.get("frozen_by"))},
    )


def _entry_lists(document: Any, wanted: str | None) -> tuple[list[list[Any]], int]:
    """Return the lists of entries, such as `train` and `test`, and how much the others hold."""
    if not isinstance(document, dict) or _has_text(document):
        return [document if isinstance(document, list) else [document]], 0
    lists, values = dict(_lists(document)), list(document.values())
    lengths = set(map(len, lists.values()))
    tables = {key: found for key, found in lists.items() if isinstance(found[0], dict | list)}
    keys = [key for key, found in tables.items() if _has_text(found[0])]
    if not keys and tables and len(largest := max(tables.values(), key=len)) * 2 > max(lengths):
        keys = [k for k in tables if set(_as_record(tables[k][0])) == set(_as_record(largest[0]))]
    is_by_id = not lists or (len(values) > 1 and all(isinstance(v, dict) for v in values))
    if not keys and is_by_id:
        is_wrapper = len(values) == 1 and not isinstance(values[0], str)
        return _entry_lists(values[0], wanted) if is_wrapper else ([values], 0)
    if not keys and len(lengths) > 1 and wanted is None:
        keys = [*filter(is_text_name, lists)] or [k for k in lists if _holds_sentences(lists[k])]
    if keys:
        return [lists[key] for key in keys], sum(len(lists[key]) for key in lists.keys() - keys)
    rows = range(max(lengths))  # Lists of one length are columns.
    return [[{key: found[n] for key, found in lists.items() if n < len(found)} for n in rows]], 0


def _speech_requests(records: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """In a gateway's log, requests for embeddings have an `input` too."""
    leaves = (leaf for record in sample(records) for leaf in _leaves(record))
    paths = {p for p, text in leaves if p[-1].lower() in _ROUTE_KEYS or _REQUEST_LINE.match(text)}
    routes = sorted(paths)[:_MOST_KEYS]
    return [r for r in records if any("audio/speech" in _follow(r, p) for p in routes)] or records


def _ungrouped(records: list[dict[str, Any]], wanted: str) -> list[dict[str, Any]]:
    """Open groups such as `{"name": ..., "sentences": [...]}`, which have no text of their own."""
    own = {path[-1]: text for record in sample(records) for path, text in _leaves(record)}
    if any(is_text_name(key) or key.lower() == wanted for key in own):
        return records
    lists = [pair for record in sample(records) for pair in _lists(record)]
    keys = list({key: None for key, found in lists if is_text_name(key) or _holds_sentences(found)})
    chosen = [key for key in keys if key.lower() == wanted] or [*filter(is_text_name, keys)]
    if keys and not chosen and len(rivals := keys + [k for k in own if is_sentence(own[k])]) > 1:
        cause = f"has several keys that could hold the text: `{'`, `'.join(rivals[:12])}`."
        raise Unreadable(cause, "Choose one with --text-column.")
    members = [(k, m) for r in records for k, v in _lists(r) if k in (chosen or keys) for m in v]
    return [member if isinstance(member, dict) else {k: member} for k, member in members] or records


def _lists(node: dict[str, Any], depth: int = 0) -> Iterator[tuple[str, list[Any]]]:
    for key, value in node.items():
        if isinstance(value, list) and value:
            yield key, value
        elif isinstance(value, dict) and depth < _DEEPEST:
            yield from ((f"{key}.{inner}", found) for inner, found in _lists(value, depth + 1))


def _leaves(node: dict[str, Any], path: _Path = ()) -> Iterator[tuple[_Path, str]]:
    for key, value in node.items():
        if isinstance(inner := _opened(value), dict) and len(path) < _DEEPEST:
            yield from _leaves(inner, (*path, key))
        elif isinstance(inner, str):
            yield (*path, key), inner.strip()


def _follow(node: Any, path: _Path) -> str:
    for key in path:
        node = _opened(node.get(key)) if isinstance(node, dict) else None
    return node.strip() if isinstance(node, str) else ""


def _opened(value: Any) -> Any:
    """Logs keep a request's body as a string of JSON, and Docker keeps a line of a log so."""
    is_body = isinstance(value, str) and (value.startswith("{") or logs.PREFIXED.match(value))
    return (parse_line(value) or value) if is_body else value


def _as_record(entry: Any) -> dict[str, Any]:
    if isinstance(entry, list):
        return {str(number): value for number, value in enumerate(entry, 1)}
    return entry if isinstance(entry, dict) else {"text": entry}


def _has_text(entry: Any) -> bool:
    keys = ("text", "input", "sentence")
    return isinstance(entry, dict) and any(isinstance(entry.get(key), str) for key in keys)


def _holds_sentences(found: list[Any]) -> bool:
    facts = [is_sentence(item) if isinstance(item, str) else _has_text(item) for item in found[:20]]
    return share(bool, facts) >= 0.5


def _is_by_model(value: Any) -> bool:
    return isinstance(value, dict) and all(isinstance(item, str) for item in value.values())
