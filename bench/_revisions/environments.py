"""Gives a side a virtual environment or `node_modules` of its own, without copying its code.

That is tens of thousands of files, and gigabytes. Installers and Python's bytecode replace a file
and never write into it, so a hard link is enough, as it is for uv's and pnpm's own stores.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

_CODE = re.compile(
    r"(?!__editable__).*\.(?:py[cdi]?|so(?:\.\d+)*|dylib|dll|a|h|hpp|cuh|[cm]?js|ts|map|node)"
)
_SCRIPT_FOLDERS = ("bin", "Scripts")


def lay_out(folder: Path, copy: Path, *, shares: bool) -> Iterator[Path]:
    """Make its folders, and with `shares` link its code. Yield the links and files that remain."""
    copy.mkdir()
    for entry in list(os.scandir(folder)):
        if entry.is_dir(follow_symlinks=False):
            if os.access(entry, os.R_OK | os.X_OK):
                yield from lay_out(Path(entry), copy / entry.name, shares=shares)
        elif entry.is_symlink():
            yield Path(entry)
        elif entry.is_file():
            is_code = _CODE.fullmatch(entry.name) and folder.name not in _SCRIPT_FOLDERS
            is_shared = shares and is_code and _hard_linked(entry.path, f"{copy}/{entry.name}")
            if not is_shared and os.access(entry, os.R_OK):
                yield Path(entry)


def names_its_place(file: Path) -> bool:
    """Whether it may name the folder of its environment, or of an editable install."""
    is_install = file.suffix in (".pth", ".egg-link") or file.name.startswith("__editable__")
    return is_install or file.name == "pyvenv.cfg" or file.parent.name in _SCRIPT_FOLDERS


def _hard_linked(source: str, target: str) -> bool:
    try:
        os.link(source, target)
    except OSError:  # Another disk, or another owner.
        return False
    return True
