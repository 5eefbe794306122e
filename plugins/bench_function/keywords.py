"""Hands the user's further options to their function, each with the type that it expects."""

import ast
import inspect
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from bench import InputError, Option

_TYPES: dict[str, type] = {"bool": bool, "int": int, "float": float, "str": str, "Path": Path}
_OPTIONAL = {"Optional", "Union", "None", "NoneType", "typing", "pathlib"}
_CONSTANTS = {"true": True, "false": False, "none": None}


def bind(
    found: Any, method: str | None, typed: Mapping[str, str], offered: Mapping[str, object]
) -> Callable[[Any], Any]:
    """Return a function of the text alone. A class is made here, once.

    `typed` must all be taken. Of `offered`, a function gets only those that it names.
    """
    takers = [_Taker(found, skipped=0 if method else 1)]
    if method:
        # A torch module's `__call__` takes anything, and passes it to `forward`.
        is_module = method == "__call__" and hasattr(found, "named_parameters")
        takers.append(_Taker(getattr(found, "forward" if is_module else method), skipped=2))
    for option, text in typed.items():
        name = option.replace("-", "_")
        naming = [taker for taker in takers if name in taker.parameters]
        chosen = naming or [taker for taker in takers if taker.takes_any][:1]
        if not chosen:
            known = ", ".join(f"`{name}`" for taker in takers for name in taker.parameters)
            raise InputError(
                f"`{takers[0].name}` takes no keyword `{name}`.",
                f"It takes {known}." if known else f"Add that parameter, or leave `{option}` out.",
            )
        for taker in chosen:
            taker.keywords[name] = _converted(name, text, taker.parameters.get(name))
    for taker in takers:
        taker.keywords |= {name: offered[name] for name in offered.keys() & taker.parameters.keys()}
        taker.require_complete()
    speak = getattr(found(**takers[0].keywords), method) if method else found
    return partial(speak, **takers[-1].keywords)


class _Taker:
    """A constructor or a function, and the keywords that it will be given."""

    def __init__(self, function: Any, skipped: int) -> None:
        """`skipped` counts the positional arguments that are filled otherwise: self and text."""
        self.name = getattr(function, "__qualname__", type(function).__name__)
        self.keywords: dict[str, object] = {}
        self._positional = [None] * skipped
        try:
            self._signature = inspect.signature(function)
        except (TypeError, ValueError):  # Compiled code may have none.
            self._signature = inspect.signature(lambda *arguments, **keywords: None)
        listed = list(self._signature.parameters.values())
        self.takes_any = any(p.kind is p.VAR_KEYWORD for p in listed)
        self.parameters = {
            p.name: p
            for position, p in enumerate(listed)
            if p.kind is p.KEYWORD_ONLY
            or (p.kind is p.POSITIONAL_OR_KEYWORD and position >= skipped)
        }

    def require_complete(self) -> None:
        required = (name for name, p in self.parameters.items() if p.default is p.empty)
        try:
            self._signature.bind_partial(*self._positional)
        except TypeError:
            raise InputError(
                f"`{self.name}` cannot be given the text.", "Make the text its first parameter."
            ) from None
        if missing := next((name for name in required if name not in self.keywords), None):
            raise InputError(
                f"`{self.name}` needs `{missing}`.",
                f"Give it as an option, as in `function[call=…,{missing}=…]`, or a default.",
            )


def _converted(name: str, text: str, parameter: inspect.Parameter | None) -> object:
    """Go by the annotation, else by the default, else by how the value is written."""
    annotated = _annotated(parameter) if parameter else set()
    default = parameter.default if parameter else None
    if text.lower() == "none" and annotated & {"None", "Optional"}:
        return None
    if len(names := annotated - _OPTIONAL) == 1 and (only := names.pop()) in _TYPES:
        wanted = _TYPES[only]
    elif isinstance(default, Path):
        wanted = Path
    elif type(default) in (bool, float, str):  # Not int: `speed=1` may well be given 1.5.
        wanted = type(default)
    else:
        return _literal(text)
    if wanted in (str, Path):
        return wanted(text)
    try:
        return Option(name, wanted, None, "").parse(text)
    except ValueError as takes:
        raise InputError(f"The value of `{name}` does not suit it.", f"It takes {takes}.") from None


def _annotated(parameter: inspect.Parameter) -> set[str]:
    """Return the names in its annotation, which is read as text and never evaluated."""
    if (annotation := parameter.annotation) is parameter.empty:
        return set()
    text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    return set(re.findall(r"\w+", text))


def _literal(text: str) -> object:
    if text.lower() in _CONSTANTS:
        return _CONSTANTS[text.lower()]
    with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        if isinstance(value := ast.literal_eval(text), int | float | list | tuple | dict):
            return value
    return text
