"""Writes JSON, also of text that is not Unicode, as a file's name need not be."""

from typing import Any

import msgspec


def to_json(value: object) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return msgspec.json.encode(_escaped(msgspec.to_builtins(value)))


def _escaped(data: Any) -> Any:
    if isinstance(data, dict):
        return {_escaped(key): _escaped(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return list(map(_escaped, data))
    return data.encode(errors="backslashreplace").decode() if isinstance(data, str) else data
