"""A side's first start, which shows whether it needs the user's caches or writes in their tree."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from bench._api.errors import InputError
from bench._revisions.checkout import OWN_PATHS, Checkout
from bench._revisions.kinds import is_environment, is_tool_cache

_T = TypeVar("_T")
_LONGEST_WAIT_S = 10


def try_side(label: str, checkout: Checkout, start: Callable[[], _T | None]) -> _T | None:
    """`start` returns None if the side failed."""
    before, started = _stamps(checkout), start()
    for lend in (checkout.tree.caches.lend_folders, checkout.tree.caches.lend_files):
        if not started and not checkout.trespass() and lend():
            started = start()
    # The hook sees only what Python writes. But the user may be editing, so a file is the side's
    # doing only if it changes at another start too, and then lies still for as long.
    if suspects := _changed(before, first := _stamps(checkout)):
        began = time.monotonic()
        start()
        suspects &= _changed(first, second := _stamps(checkout))
        time.sleep(min(time.monotonic() - began, _LONGEST_WAIT_S) if suspects else 0)
        if written := suspects - _changed(second, _stamps(checkout)):
            name = min(written).relative_to(checkout.tree.mirror.top)
            cause = f"`{label}` changes {name} in your working tree, which is not its revision's."
            raise InputError(cause, OWN_PATHS)
    return started


def _changed(before: dict[Path, int], after: dict[Path, int]) -> set[Path]:
    return {file for file, _ in before.items() ^ after.items()}


def _stamps(checkout: Checkout) -> dict[Path, int]:
    found, spared = {}, checkout.writable
    for parent, folders, files in os.walk(checkout.tree.mirror.top):
        folder = Path(parent)
        if folder in spared or is_environment(folder) or is_tool_cache(folder):
            folders.clear()
            continue
        for file in {folder / name for name in files} - spared:
            with suppress(OSError):
                about = file.lstat()
                found[file] = hash((about.st_size, about.st_mtime_ns))
    return found
