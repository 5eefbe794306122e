"""Gives a process disk caches of its own. The user's are only ever read."""

import glob
import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from bench._api.specs import DiskCache

_FILE_NAME = "cache{number}.file"
_DEVICE_NUMBERS = ("", *map(str, range(64)))


def private_variables(caches: Iterable[DiskCache], folder: Path) -> dict[str, str]:
    """Return the variables that move the caches, and temporary files, into the folder."""
    (folder / "tmp").mkdir(exist_ok=True)
    variables = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(folder / "tmp"))
    for cache in caches:
        if cache.default is not None or os.environ.get(cache.variable):
            place = folder / cache.variable
            place.mkdir(exist_ok=True)
            file = place / _FILE_NAME.format(number="")
            variables[cache.variable] = str(file if cache.is_file else place)
    return variables


def copy_users(cache: DiskCache, folder: Path) -> None:
    chosen, place = os.environ.get(cache.variable), folder / cache.variable
    if not (pattern := glob.escape(chosen) if chosen else cache.default):
        return
    place.mkdir(exist_ok=True)
    if cache.is_file:
        for number in _DEVICE_NUMBERS:
            if source := _newest(_numbered(pattern, number), Path.is_file):
                shutil.copyfile(source, place / _FILE_NAME.format(number=number))
    elif source := _newest(pattern, Path.is_dir):
        # Links are followed: through a copied link, the worker would write to the original.
        shutil.copytree(source, place, dirs_exist_ok=True, ignore_dangling_symlinks=True)


def _numbered(name: str, number: str) -> str:
    """TunableOp has a file for each GPU, with its number at `%d` or before the extension."""
    suffix = Path(name).suffix
    if "%d" in name:
        return name.replace("%d", number, 1)
    return name.removesuffix(suffix) + number + suffix


def _newest(pattern: str, is_wanted: Callable[[Path], bool]) -> Path | None:
    matches = map(Path, glob.glob(os.path.expanduser(pattern)))  # noqa: PTH111, PTH207
    return max(filter(is_wanted, matches), key=lambda path: path.stat().st_mtime, default=None)
