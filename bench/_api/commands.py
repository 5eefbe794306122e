"""Reads the `command` option of a backend that starts a program."""

import os
import shlex

from bench._api.errors import InputError


def split_command(command: str) -> list[str]:
    """No shell is involved. For one, write `sh -c '...'`."""
    try:
        words = shlex.split(command, posix=os.name != "nt")
    except ValueError as error:
        raise InputError(f"Its `command` cannot be read: {error}.", "Check its quotes.") from None
    if not words or "=" in words[0]:
        raise InputError(
            "Its `command` does not begin with a program.", "Set variables with `env.NAME=VALUE`."
        )
    # Windows' way of splitting keeps backslashes, and also the quotes round a word.
    return [word.strip('"') for word in words] if os.name == "nt" else words


def quoted(path: object) -> str:
    """Return a path as it is typed in this system's shell."""
    text = str(path)
    return f'"{text}"' if os.name == "nt" else shlex.quote(text)
