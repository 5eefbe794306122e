"""The syntax of `--backends` and `--sweep`: `[label=]backend[[key=value,...]]`."""

import itertools
import re
from collections.abc import Sequence

from msgspec.structs import replace

from bench._api.errors import InputError
from bench._record.settings import Choice

MAX_VARIANTS = 64

_EXAMPLE = "Write it like `cpu,small=onnx[precision=int8]`, and quote it for the shell."
_NESTING = (
    "Put a value that holds double quotes, commas or brackets in double quotes, and double those "
    '''inside it, as in `'program[command="sh -c ""cat | ./speak"""]'`.'''
)
_QUOTED = r'"(?:[^"]|"")*"'
_ITEM = re.compile(
    rf"(?:(?P<label>{_QUOTED}|[^=,\[\]]+)=)?\s*(?P<backend>[\w.-]+)\s*"
    rf'(?:\[(?P<options>(?:"[^"]*"|[^\]"])*)\])?\s*(?:,\s*|\Z)'
)
_OPTION = re.compile(rf'\s*(?P<key>[\w.-]+)\s*=\s*(?P<value>{_QUOTED}\s*|[^,"]*)(?:,\s*|\Z)')


def parse_choices(text: str) -> tuple[Choice, ...]:
    items = _scan(_ITEM, text.strip())
    if not items:
        raise InputError("The list of backends is empty.", _EXAMPLE)
    return tuple(
        Choice(
            backend=item["backend"],
            label=_unquote(item["label"] or ""),
            options=parse_options(item["options"] or ""),
        )
        for item in items
    )


def parse_options(text: str) -> dict[str, str]:
    options = {}
    for option in _scan(_OPTION, text.strip()):
        if option["key"] in options:
            raise InputError(f"`{option['key']}` is given twice in `{text}`.", "Remove one.")
        options[option["key"]] = _unquote(option["value"])
    return options


def format_choice(choice: Choice) -> str:
    """Return the text that parses to `choice`."""
    label = f"{_quote(choice.label, _NEEDS_QUOTES + '|=')}=" if choice.label else ""
    options = format_options(choice.options)
    return label + choice.backend + (f"[{options}]" if options else "")


def format_options(options: dict[str, str]) -> str:
    return ",".join(f"{key}={_quote(value, _NEEDS_QUOTES)}" for key, value in options.items())


def parse_sweep(text: str) -> tuple[str, list[str]]:
    key, _, listed = text.partition("=")
    values = [value.strip() for value in listed.split(",")]
    if not re.fullmatch(r"[\w.-]+", key.strip()) or not all(values):
        raise InputError(f"Cannot read `--sweep {text}`.", "Write it like `--sweep threads=1,2`.")
    return key.strip(), list(dict.fromkeys(values))


def swept(choice: Choice, sweeps: Sequence[tuple[str, list[str]]]) -> list[Choice]:
    """Return one choice for each combination of the swept values."""
    if not sweeps:
        return [choice]
    keys = [key for key, _ in sweeps]
    combinations = itertools.product(*(values for _, values in sweeps))
    results = []
    for values in itertools.islice(combinations, MAX_VARIANTS + 1):
        options = dict(zip(keys, values, strict=True))
        label = f"{choice.label}[{format_options(options)}]" if choice.label else ""
        results.append(replace(choice, label=label, options=choice.options | options))
    return results


def _scan(pattern: re.Pattern[str], text: str) -> list[re.Match[str]]:
    matches, position = [], 0
    while position < len(text):
        match = pattern.match(text, position)
        if match is None:
            rest = text[position:]
            raise InputError(f"Cannot read `{rest}`.", _NESTING if '"' in rest else _EXAMPLE)
        matches.append(match)
        position = match.end()
    return matches


_NEEDS_QUOTES = r'[,\[\]"]|^\s|\s$'


def _quote(text: str, needs_quotes: str) -> str:
    return '"' + text.replace('"', '""') + '"' if re.search(needs_quotes, text) else text


def _unquote(text: str) -> str:
    text = text.strip()
    return text[1:-1].replace('""', '"') if re.fullmatch(_QUOTED, text) else text
