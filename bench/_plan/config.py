"""A project's `bench.toml`: named variants, and flags for `bench run`."""

import os
import re
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from bench._api.errors import InputError
from bench._corpus.text import read_text
from bench._plan.choices import parse_choices
from bench._plan.repository import split_name
from bench._plan.variants import (
    declared_options,
    expand_name,
    resolve,
)
from bench._record.settings import Choice
from bench._registry import Registry
from bench._suggest import unknown

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

USUAL_NAME = "bench.toml"
_TABLES = ("variants", "run")
_KEYS = ("backend", "options", "environment", "python")
# What word processors and web pages make of quotes and spaces.
_TYPOGRAPHY = str.maketrans({"“": '"', "”": '"', "‘": "'", "’": "'", "\xa0": " "})
_STRING_OR_COMMENT = re.compile(
    r"#.*|'{3}[\s\S]*?'{3}|'[^'\n]*'"
    r'|(?P<folder>"[^"\n]*[^"\\\s]\\"(?=[ \t]*(?:[,}][^"\n]*(?:"[^"\n]*"[^"\n]*)*|#.*)?$))'
    r'|(?P<string>"{3}[\s\S]*?"{3}|"(?:[^"\\\n]|\\.)*")',
    re.MULTILINE,
)
_MEANT_ESCAPE = re.compile(r'\\(?:[\\"]|u[0-9A-Fa-f]{4}|[ \t]*\n)')


@dataclass(frozen=True)
class Config:
    path: Path
    variants: dict[str, Choice]
    run: dict[str, Any]
    """The table `[run]`, with the keys of `bench.api.run`."""

    @classmethod
    def read(cls, named: str | os.PathLike[str] | None) -> "Config":
        path = Path(named or USUAL_NAME)
        if not named and not os.path.lexists(path):
            return cls(path, {}, {})
        document = _lower_case(_parse(read_text(path)[0], path.name), path.name)
        if strange := document.keys() - set(_TABLES):
            raise unknown(f"table in {path.name} called", min(strange), _TABLES)
        variants, run = (_table(document.get(name, {}), f"{path.name}: {name}") for name in _TABLES)
        return cls(
            path,
            {name: _variant(name, table, path) for name, table in variants.items()},
            _lower_case({key.replace("-", "_"): run[key] for key in run}, f"{path.name}: run"),
        )

    def choices(self, text: str, registry: Registry) -> tuple[Choice, ...]:
        """Parse a list of backends, in which this file's names may appear."""
        typed = parse_choices(text)
        named = dict(self.variants)
        for name in (choice.backend for choice in typed if choice.backend in named):
            named[name] = _with_paths_located(named[name], self.path.absolute().parent, registry)
            _check_variant(named[name], self.path, registry)
        return tuple(expand_name(choice, named, registry) for choice in typed)


def located(value: str, folder: Path) -> str:
    """Look for a path from the working folder, and then from the one that bench.toml lies in."""
    path, name = split_name(value)
    is_there = path and not os.path.lexists(path) and os.path.lexists(folder / path)
    return f"{folder / path}{name}" if is_there else value


def _with_paths_located(choice: Choice, folder: Path, registry: Registry) -> Choice:
    spec = registry.backends.get(choice.backend)
    declared = declared_options(spec, None) if spec else ()
    paths = {option.name for option in declared if option.may_be_path and not option.private}
    options = {k: located(v, folder) if k in paths else v for k, v in choice.options.items()}
    return replace(choice, options=options)


def _check_variant(variant: Choice, path: Path, registry: Registry) -> None:
    """Refuse a mistake while it can still be traced to its place in the file."""
    try:
        resolve(variant, variant.label, registry, threads=1)
    except InputError as error:
        where = f"{path.name}: variants.{variant.label}"
        raise InputError(f"{where}: {error.cause}", error.remedy) from None


def _parse(text: str, name: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        return tomllib.loads(_STRING_OR_COMMENT.sub(_with_plain_backslashes, text))
    try:
        plain = text.translate(_TYPOGRAPHY)
        return tomllib.loads(_STRING_OR_COMMENT.sub(_with_plain_backslashes, plain))
    except (ValueError, RecursionError) as error:
        last = f"at line {len(text.rstrip().splitlines())}, the last"
        raise InputError(
            f"{name} is not valid TOML: {str(error).replace('at end of document', last)}.",
            'Text goes in quotes, as in `backend = "cpu"`.',
        ) from error


def _with_plain_backslashes(match: re.Match[str]) -> str:
    r"""Between double quotes, tools\new would silently gain a line feed. No setting wants one."""
    if match["folder"]:  # Its last backslash would escape the closing quote.
        return match[0].replace("\\", "\\\\")
    if match["string"] and "\\" in _MEANT_ESCAPE.sub("", match[0]):
        return re.sub(r'\\(?!"|[ \t]*\n)', r"\\\\", match[0])
    return match[0]


def _lower_case(table: dict[str, Any], where: str) -> dict[str, Any]:
    lowered: dict[str, Any] = {}
    for key, value in table.items():
        if key.lower() in lowered:
            raise InputError(f"{where} has `{key.lower()}` twice.", "Remove one.")
        lowered[key.lower()] = value
    return lowered


def _variant(name: str, value: object, path: Path) -> Choice:
    where = f"{path.name}: variants.{name}"
    table = _lower_case(_table(value, where), where)
    if strange := table.keys() - set(_KEYS):
        raise unknown(
            f"key in {where} called", min(strange), _KEYS, "A backend's own go in `options`."
        )
    if "backend" not in table:
        raise InputError(f"{where} names no backend.", 'Add a line such as `backend = "cpu"`.')
    options = _table(table.get("options", {}), f"{where}.options")
    for variable, setting in _table(table.get("environment", {}), f"{where}.environment").items():
        options[f"env.{variable}"] = setting
    if "python" in table:
        options["python"] = table["python"]
    return Choice(
        backend=_text(table["backend"], f"{where}.backend").strip(),
        label=name,
        options={key: _text(setting, f"{where}: {key}") for key, setting in options.items()},
    )


def _table(value: object, where: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{where} is not a table.", "Write it like `[run]` or `[variants.NAME]`.")
    return dict(value)


def _text(value: object, where: str) -> str:
    if not isinstance(value, str | int | float):
        raise InputError(f"{where} is not a single value.", "Give a string, number or boolean.")
    return str(value).lower() if isinstance(value, bool) else str(value)
