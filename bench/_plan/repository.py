"""The git repository around the working folder. Whoever has the same checkout knows its paths."""

import os
import re
import subprocess
from pathlib import Path

_PATH_AND_NAME = re.compile(r"(.*?)(:[\w.]+)?", re.DOTALL)


def top_folder() -> Path | None:
    here = Path.cwd()
    return next((f for f in (here, *here.parents) if os.path.lexists(f / ".git")), None)


def split_name(value: str) -> tuple[str, str]:
    """Separate the file from the name in a value such as `tts.py:speak`."""
    match = _PATH_AND_NAME.fullmatch(value)
    assert match
    return match[1], match[2] or ""


def public_path(typed: str) -> str | None:
    """Return a relative path into the repository as it would be typed at the top, or else None."""
    path, name = split_name(typed)
    top, whole = top_folder(), Path(os.path.normpath(Path.cwd() / path))
    if not top or Path(path).anchor or not os.path.lexists(path) or not whole.is_relative_to(top):
        return None
    if top == Path.cwd() and ".." not in path:
        return typed
    # Without a slash, a file's name could be taken for that of a built-in corpus or voice.
    inner = whole.relative_to(top).as_posix()
    return inner + name if re.search(r"[/.]", inner) else f"./{inner}{name}"


def is_committed(file: Path) -> bool:
    """Whether HEAD has the file as it stands. Asked so that git does not refresh the index."""
    if not top_folder():
        return False
    try:
        command = ["git", "-C", str(file.parent), "cat-file", "blob", f"HEAD:./{file.name}"]
        stored = subprocess.run(command, capture_output=True, check=True).stdout
        return stored.splitlines() == file.read_bytes().splitlines()
    except (OSError, subprocess.CalledProcessError):
        return False
