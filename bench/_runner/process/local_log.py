"""What the user's own code printed or raised. It may hold anything, so no record gets it."""

import os
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from bench._api.cache import Cache
from bench._api.commands import quoted
from bench._api.errors import Unavailable

_KEPT_FILES = 50
_SHOWN_LINES, _SHOWN_WIDTH = 20, 400


class LocalLogs:
    """Shows the end of a failed worker's output, and keeps it in a file for this user alone."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._shown: set[str] = set()

    def tell(self, label: str, output: str, mask: Callable[[str], str]) -> None:
        """Each round fails alike, so a variant's output is shown once."""
        if label in self._shown or not output.strip():
            return
        self._shown.add(label)
        self._say(f"The output of `{label}` is shown here, and not recorded:")
        # With that heading, it would read as if bench had crashed.
        lines = (line for line in mask(output).splitlines() if not line.startswith("Traceback ("))
        for line in list(filter(str.strip, lines))[-_SHOWN_LINES:]:
            self._say(f"| {line[:_SHOWN_WIDTH]}")
        with suppress(OSError, Unavailable):
            self._say(f"It is kept in {quoted(_save(output))}.")


def _save(output: str) -> Path:
    folder = Cache.default().writable_folder("logs")
    for old in sorted(folder.glob("*.log"))[: 1 - _KEPT_FILES]:
        old.unlink(missing_ok=True)
    descriptor, name = tempfile.mkstemp(".log", time.strftime("%Y%m%d-%H%M%S-"), folder)
    with os.fdopen(descriptor, "w", encoding="utf-8") as file:
        file.write(output)
    return Path(name)
