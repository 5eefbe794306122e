"""Named variants in `bench.toml`."""

import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from bench._api.errors import InputError
from bench._corpus.text import read_text
from bench._plan.choices import parse_choices
from bench._plan.variants import expand_name, resolve
from bench._record.header import Choice
from bench._registry import Registry
from bench._suggest import unknown

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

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


def named_choices(text: str, config: Path | None, registry: Registry) -> tuple[Choice, ...]:
    """Parse a list of backends, in which the names from `bench.toml` may appear."""
    path = config or Path("bench.toml")
    named = read_named_variants(path) if config or path.exists() else {}
    typed = parse_choices(text)
    for variant in (named[choice.backend] for choice in typed if choice.backend in named):
        _check_variant(variant, path, registry)
    return tuple(expand_name(choice, named, registry) for choice in typed)


def read_named_variants(path: Path) -> dict[str, Choice]:
    document = _lower_case(_parse(read_text(path)[0], path.name), path.name)
    for key in document.keys() - {"variants"}:
        raise unknown(f"table in {path.name} called", key, ["variants"])
    variants = _table(document.get("variants", {}), f"{path.name}: variants")
    return {name: _variant(name, table, path) for name, table in variants.items()}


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
    for key in table.keys() - set(_KEYS):
        raise unknown(f"key in {where} called", key, _KEYS, "A backend's own go in `options`.")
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
        raise InputError(f"{where} is not a table.", "Write it like `[variants.NAME]`.")
    return dict(value)


def _text(value: object, where: str) -> str:
    if not isinstance(value, str | int | float):
        raise InputError(f"{where} is not a single value.", "Give a string, number or boolean.")
    return str(value).lower() if isinstance(value, bool) else str(value)
