"""Starts each side with empty caches, and with a home folder that leads to its own files.

What code exports once and then reuses was made by one revision, and must not reach the other.
Nothing tells that from weights, so a side that fails without the user's caches is lent them.
"""

import os
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from bench._api.cache import Cache
from bench._revisions.mirror import Mirror

_DERIVED = re.compile(r"(?i)(?:cache|export)[^/]*/")
_DOWNLOADED = re.compile(r"(?:^|/)(?:huggingface|models--[^/]+|torch/hub)/")
_OF_DOWNLOADS = ("huggingface", "modelscope", "torch", "whisper", "pip", "pypoetry", "uv")


@dataclass
class Caches:
    mirror: Mirror
    variables: dict[str, str] = field(default_factory=dict)
    """Those that name the side's home folder and its caches."""
    _files: dict[Path, Path] = field(default_factory=dict)
    """Where a withheld file belongs, and where it is kept."""
    _folders: dict[Path, Path] = field(default_factory=dict)
    """The side's cache folders, and the user's."""

    def withhold(self, file: Path) -> bool:
        """Take a lent file out of the side's copy if it lies in a cache. Return whether it does."""
        place = self.mirror.place_of(file)
        if not self._is_in_cache(place):
            return False
        self._files[place] = place.rename(self.mirror.base / f".withheld{len(self._files)}")
        for folder in place.parents:  # Code may look for the folder, and not for its files.
            if not self._is_in_cache(folder / "file") or any(folder.iterdir()):
                break
            folder.rmdir()
        return True

    def make_home(self, linked: Iterable[Path]) -> None:
        """It links to all that the user's holds, and of their cache to downloads and `linked`."""
        if "HOME" not in os.environ or os.name == "nt":
            return
        users, own = Path.home(), self.mirror.base / ".home"
        shared = {Cache.default().root.resolve(), *linked}
        self._folders = {own / ".cache": users / ".cache"}
        self.variables["HOME"] = str(own)
        if named := os.environ.get("XDG_CACHE_HOME"):
            self._folders[own / ".xdg-cache"] = Path(named).absolute()
            self.variables["XDG_CACHE_HOME"] = str(own / ".xdg-cache")
        for place, cache in self._folders.items():
            place.mkdir(parents=True)
            for entry in cache.glob("*"):
                is_shared = any(path.is_relative_to(entry.resolve()) for path in shared)
                if is_shared or entry.name in _OF_DOWNLOADS:
                    (place / entry.name).symlink_to(self.mirror.reached(entry))
        self.mirror.link_entries(users, own)
        if "HF_HOME" not in os.environ:  # Also a first download is kept for the user.
            self.variables["HF_HOME"] = self.mirror.moved(str(cache / "huggingface"))

    def lend_folders(self) -> bool:
        """Return whether there was anything to lend, as `lend_files` does."""
        folders, self._folders = self._folders, {}
        for place, cache in folders.items():
            shutil.rmtree(place, ignore_errors=True)  # A failed start may have left something.
            place.mkdir(exist_ok=True)
            self.mirror.link_entries(cache, place)
        return any(cache.is_dir() for cache in folders.values())

    def lend_files(self) -> bool:
        files, self._files = self._files, {}
        for place, kept in files.items():
            place.parent.mkdir(parents=True, exist_ok=True)
            kept.replace(place)
        return bool(files)

    def _is_in_cache(self, place: Path) -> bool:
        name = place.relative_to(self.mirror.root).as_posix()
        return bool(_DERIVED.search(name)) and not _DOWNLOADED.search(name)
