"""The error for a mistyped name."""

import difflib
from collections.abc import Iterable

from bench._api.errors import InputError


def unknown(what: str, name: str, known: Iterable[str], otherwise: str = "") -> InputError:
    names = sorted(known)
    close = difflib.get_close_matches(name.lower(), names, n=1)
    hint = f"Did you mean `{close[0]}`? " if close else ""
    listing = f"There are: {', '.join(names)}." if names else "There are none."
    return InputError(f"There is no {what} `{name}`.", f"{hint}{listing} {otherwise}".strip())
