"""Finds the entries of a JSON document, however they are wrapped, split or grouped."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from bench._corpus.readers.cells import TEXT_NAMES, is_sentence, plain_name
from bench._corpus.readers.reading import Unreadable, sample, share

_DEEPEST = 6


@dataclass(frozen=True)
class Entries:
    items: list[Any]
    passed_over: dict[str, int] = field(default_factory=dict)
    joined: int = 1
    """How many lists they come from."""


def find_entries(document: Any, wanted: str | None) -> Entries:
    if not isinstance(document, dict):
        return Entries(document if isinstance(document, list) else [document])
    if _has_text_key(document):
        return Entries([document])
    lists = dict(_lists(document))
    if tables := _tables(lists):
        return _joined(tables, lists)
    values = list(document.values())
    if len(values) == 1 and not lists and not isinstance(values[0], str):
        return find_entries(values[0], wanted)
    if not lists or (len(values) > 1 and all(isinstance(value, dict) for value in values)):
        return Entries(values)
    lengths = set(map(len, lists.values()))
    if len(lengths) > 1 and wanted is None:  # Columns would be of one length.
        named = [key for key in lists if plain_name(key) in TEXT_NAMES]
        if texts := named or [key for key, found in lists.items() if _holds_sentences(found)]:
            return _joined(texts, lists)
    rows = range(max(lengths))
    return Entries([{k: found[n] for k, found in lists.items() if n < len(found)} for n in rows])


def ungrouped(items: list[Any], wanted: str | None) -> list[Any]:
    """Open groups such as `{"name": ..., "sentences": [...]}`, which have no text of their own."""
    groups = [item for item in sample(items) if isinstance(item, dict)]
    beside = [(k, v) for group in groups for k, v in group.items() if isinstance(v, str)]
    if wanted is not None and any(wanted.lower() == key.lower() for key, _ in beside):
        return items
    keys = {
        key: None
        for group in groups
        for key, found in _lists(group)
        if plain_name(key) in TEXT_NAMES or _holds_sentences(found) or _has_text_key(found[0])
    }
    chosen = [key for key in keys if key.lower() == (wanted or "").lower()]
    chosen = chosen or [key for key in keys if plain_name(key) in TEXT_NAMES]
    rivals = [*keys, *dict.fromkeys(key for key, value in beside if is_sentence(value))]
    if keys and not chosen and len(rivals) > 1:
        raise Unreadable(
            f"has several keys that could hold the text: `{'`, `'.join(rivals[:12])}`.",
            "Choose one with --text-column.",
        )
    if not (chosen := chosen or list(keys)):
        return items
    return [entry for item in items for entry in _members(item, chosen) or [item]]


def _members(group: Any, keys: list[str]) -> list[Any]:
    lists = dict(_lists(group)) if isinstance(group, dict) else {}
    members = ((key, member) for key in keys for member in lists.get(key, ()))
    return [member if isinstance(member, dict) else {key: member} for key, member in members]


def _tables(lists: dict[str, list[Any]]) -> list[str]:
    """Name the lists of objects or rows that hold the entries, such as `train` and `test`."""
    tables = {key: found for key, found in lists.items() if isinstance(found[0], dict | list)}
    if with_text := [key for key, found in tables.items() if _has_text_key(found[0])]:
        return with_text
    largest = max(tables.values(), key=len, default=[])
    if len(largest) * 2 <= max(map(len, lists.values()), default=0):
        return []
    return [key for key, found in tables.items() if _build(found[0]) == _build(largest[0])]


def _joined(keys: list[str], lists: dict[str, list[Any]]) -> Entries:
    items = [item for key in keys for item in lists[key]]
    others = sum(map(len, lists.values())) - len(items)
    return Entries(items, {"entry of another list": others}, len(keys))


def _lists(node: dict[str, Any], depth: int = 0) -> Iterator[tuple[str, list[Any]]]:
    for key, value in node.items():
        if isinstance(value, list) and value:
            yield key, value
        elif isinstance(value, dict) and depth < _DEEPEST:
            yield from ((f"{key}.{inner}", found) for inner, found in _lists(value, depth + 1))


def _build(entry: dict[str, Any] | list[Any]) -> object:
    return set(entry) if isinstance(entry, dict) else len(entry)


def _has_text_key(entry: Any) -> bool:
    keys = ("text", "input", "sentence")
    return isinstance(entry, dict) and any(isinstance(entry.get(key), str) for key in keys)


def _holds_sentences(found: list[Any]) -> bool:
    return share([isinstance(item, str) and is_sentence(item) for item in found[:20]]) >= 0.5
