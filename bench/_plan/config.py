"""Named variants in `bench.toml`."""

import sys
from pathlib import Path
from typing import Any

from bench._api.errors import InputError
from bench._corpus.text import read_text
from bench._record.header import Choice
from bench._suggest import unknown

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_KEYS = ("backend", "options", "environment", "python")


def read_named_variants(path: Path) -> dict[str, Choice]:
    try:
        document = tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path.name} is not valid TOML: {error}.", "Correct it.") from error
    for key in document.keys() - {"variants"}:
        raise unknown(f"table in {path.name} called", key, ["variants"])
    variants = _table(document.get("variants", {}), f"{path.name}: variants")
    return {name: _variant(name, table, path) for name, table in variants.items()}


def _variant(name: str, value: object, path: Path) -> Choice:
    where = f"{path.name}: variants.{name}"
    table = _table(value, where)
    for key in table.keys() - set(_KEYS):
        raise unknown(f"key in {where} called", key, _KEYS)
    if "backend" not in table:
        raise InputError(f"{where} names no backend.", 'Add a line such as `backend = "cpu"`.')
    options = _table(table.get("options", {}), f"{where}.options")
    for variable, setting in _table(table.get("environment", {}), f"{where}.environment").items():
        options[f"env.{variable}"] = setting
    if "python" in table:
        options["python"] = table["python"]
    return Choice(
        backend=_text(table["backend"], f"{where}.backend"),
        label=name,
        options={key: _text(setting, f"{where}: {key}") for key, setting in options.items()},
    )


def _table(value: object, where: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{where} is not a table.", "Write it like `[variants.NAME]`.")
    return dict(value)


def _text(value: object, where: str) -> str:
    if not isinstance(value, str | int | float):
        raise InputError(f"{where} is not a single value.", "Give a string, number or boolean.")
    return str(value).lower() if isinstance(value, bool) else str(value)
