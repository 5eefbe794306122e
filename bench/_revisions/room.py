"""Chooses the disk for the sides' copies, and finds out whether they fit."""

import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from bench._api.cache import Cache
from bench._api.commands import quoted
from bench._api.errors import InputError, Unavailable
from bench._revisions.copying import clone, size_on_disk
from bench._revisions.tree import Tree

_WORTH_SAYING = 256 << 20


def folder_on_disk_of(top: Path, cache: Cache) -> Path | None:
    """Return a better place than the temporary folder, which may be in memory.

    Files can be cloned only within one file system.
    """
    disk = top.stat().st_dev
    if "TMPDIR" not in os.environ and Path(tempfile.gettempdir()).stat().st_dev != disk:
        with suppress(Unavailable):
            folder = cache.writable_folder("revisions")
            return folder if folder.stat().st_dev == disk else None
    return None


def check_room(trees: Sequence[Tree]) -> str | None:
    """Refuse copies that do not fit. Return what to tell the user of those that take a while."""
    sizes = [(size_on_disk(file), file, name) for t in trees for file, name in t.copies.items()]
    total, base = sum(size for size, _, _ in sizes), trees[0].mirror.base
    free = shutil.disk_usage(base).free
    if total <= min(_WORTH_SAYING, free / 2):
        return None
    by_name: Counter[str] = Counter()
    for size, _, name in sizes:
        by_name[name] += size
    if _can_clone(max(sizes)[1], base):
        return None
    ((largest, its_size),) = by_name.most_common(1)
    part = largest or "the working tree's own files"
    what = f"{_size(total)} for the two sides, of which {_size(its_size)} is {part}"
    linking = f"git config --add bench.link {quoted(largest)}"
    remedy = (
        f"If the code never writes there, `{linking}` has it linked instead."
        if largest
        else "Have git ignore any data that is no part of your change."
    )
    if total > 0.9 * free:
        raise InputError(
            f"--revisions must copy {what}, and only {_size(free)} is free.",
            f"{remedy} Or set TMPDIR to a folder on a larger disk.",
        )
    return f"Copying {what}. {remedy}"


def _can_clone(file: Path, folder: Path) -> bool:
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        return clone(file, Path(scratch, "clone"))


def _size(count: float) -> str:
    return f"{count / 2**30:.1f} GiB" if count >= 2**30 else f"{count / 2**20:.0f} MiB"
