"""Finds the entries in JSON, however they are wrapped, and the path to the text in each."""

import re
from collections import Counter, defaultdict
from typing import Any

from bench._corpus.readers import logs
from bench._corpus.readers.cells import SILENT, SILENT_ROLES, is_sentence, is_text_name
from bench._corpus.readers.columns import Column, choose_column
from bench._corpus.readers.json_values import parse, parse_line
from bench._corpus.readers.reading import Reading, Source, Unreadable, sample

_Fields = dict[str, list[str]]  # An entry's strings by path, such as `messages.content`.

_DEEPEST = 20
_MOST_KEYS = 200
_SPEECH_ROUTE = re.compile(r"(?:POST )?\S*audio/speech\S*(?: HTTP\S+)?")
_TEXT_PARTS = ("text", "input_text", "output_text")
_SAID = ("content", "value", "data")  # The keys under which a message has its text.


def read_json(source: Source) -> Reading:
    entries, damaged = parse(source)
    layout, root, wanted = "JSON Lines", "", source.column
    if len(entries) == 1 and damaged is None:
        layout, (root, entries) = "JSON", _entries(entries[0], "", wanted or "")
    passed_over = Counter({"line that is not JSON": damaged or 0})
    if all(isinstance(entry, str) for entry in entries) and wanted is None:
        override = None if is_text_name(root) else "`--corpus-format json`"
        return Reading(f"{layout} strings", entries, passed_over, override=override)
    speech = [*filter(_asks_for_speech, entries)] or entries
    passed_over["other request"] = len(entries) - len(speech)
    # The key of a frozen corpus is never guessed: its text may be numbers, or spelt in phonemes.
    frozen = {entry["text"].strip(): entry for entry in speech if _is_frozen(entry)}
    wanted = wanted or ("text" if frozen else None)
    texts, chosen = list[str](), _choose_path([_fields(e, root) for e in sample(speech)], wanted)
    for fields in (_fields(entry, root) for entry in speech):
        texts += filter(None, fields[chosen.name])
        passed_over["entry without text"] += not any(fields[chosen.name]) and not fields[SILENT]
        passed_over[SILENT] += len(fields[SILENT])
    if len(speech) == 1:  # A document that is one entry may hold other lists, as good as this one.
        others = [text for path in fields if path != chosen.name for text in fields[path]]
        passed_over["sentence under another key"] = sum(map(is_sentence, others))
    return Reading(f"{layout}, key {chosen.title}", texts, passed_over, (), chosen.override, frozen)


def _entries(node: Any, root: str, wanted: str) -> tuple[str, list[Any]]:
    """Take the wrapping off a document. Return the path to its entries, and the entries."""
    if not isinstance(node, dict) or _has_text(node) or {"system", "messages"} <= node.keys():
        return root, node if isinstance(node, list) else [node]
    inner = [key for key, value in node.items() if value and isinstance(value, dict | list)]
    inner = [key for key in inner if key in wanted.split(".")] or inner
    has_sentence = any(isinstance(value, str) and is_sentence(value) for value in node.values())
    is_wrapper = len(inner) == 1 and (len(node) == 1 or isinstance(node[inner[0]], list))
    if is_wrapper and wanted not in node and not has_sentence:
        return _entries(node[inner[0]], f"{root}.{inner[0]}", wanted)
    if not (lists := [node[key] for key in inner if isinstance(node[key], list)]):
        return root, [node] if wanted.split(".")[0] in node else list(node.values())  # By id.
    # Splits such as `train` and `test` are joined. Lists of strings of one length are columns.
    are_groups = len(set(map(len, lists))) > 1 and not any(map(is_text_name, inner))
    are_groups &= all(isinstance(found[0], str) and is_sentence(found[0]) for found in lists)
    is_split = len(lists) > 1 and (are_groups or all(_has_text(found[0]) for found in lists))
    return root, [entry for found in lists for entry in found] if is_split else [node]


def _choose_path(rows: list[_Fields], wanted: str | None) -> Column:
    paths = list({path: None for row in rows for path in row if path != SILENT})[:_MOST_KEYS]
    if not paths:
        raise Unreadable("holds JSON with no text in it.", "Give a list of strings or of objects.")
    # Entries with a text of their own keep other things in their lists, such as timed words.
    single = [path for path in paths if all(len(row[path]) <= 1 for row in rows)]
    if not wanted and any(is_text_name(path) for path in single):
        paths = single
    cells = {path: [text for row in rows for text in row[path] or [""]] for path in paths}
    return choose_column([Column(n, p, sample(cells[p])) for n, p in enumerate(paths, 1)], wanted)


def _fields(entry: Any, root: str) -> _Fields:
    fields: _Fields = defaultdict(list)

    def walk(node: Any, path: str, depth: int, is_member: bool = False) -> None:
        # Logs keep a request's body as a string of JSON, and Docker keeps a line of a log so.
        if isinstance(node, str) and (node.startswith("{") or logs.PREFIXED.match(node)):
            node = parse_line(node) or node
        if isinstance(node, str):
            fields[path.removeprefix(".") or "text"].append(node.strip())
        elif isinstance(node, list) and depth < _DEEPEST:
            for number, item in enumerate(node, 1):
                is_cell = is_member and not isinstance(item, dict)  # A list in a list is a row.
                walk(item, f"{path}.{number}" if is_cell else path, depth + 1, is_member=True)
        elif isinstance(node, dict) and depth < _DEEPEST:
            author = node["author"] if isinstance(node.get("author"), dict) else node
            is_silent = author.get("role", node.get("from", node.get("type"))) in SILENT_ROLES
            for key, value in node.items():
                if (is_silent and key in _SAID) or (key == "system" and "messages" in node):
                    fields[SILENT].append("")  # That stands in for its path.
                else:  # A message's content is a string, or a list of parts that each hold one.
                    is_part = key == "text" and depth and node.get("type") in _TEXT_PARTS
                    walk(value, path if is_part else f"{path}.{key}", depth + 1)

    walk(entry, root, 0, is_member=True)
    return fields


def _asks_for_speech(entry: Any) -> bool:
    """In a gateway's log, requests for embeddings have an `input` too."""
    fields = _fields(entry, "") if "audio/speech" in str(entry) else {}
    return any(_SPEECH_ROUTE.fullmatch(text) for texts in fields.values() for text in texts)


def _has_text(entry: Any) -> bool:
    keys = ("text", "input", "sentence", "content")
    return isinstance(entry, dict) and any(isinstance(entry.get(key), str) for key in keys)


def _is_frozen(entry: Any) -> bool:
    if not isinstance(entry, dict) or not isinstance(entry.get("text"), str):
        return False
    tables = entry.get("frozen"), entry.get("frozen_by", {})
    return all(isinstance(t, dict) and all(isinstance(v, str) for v in t.values()) for t in tables)
