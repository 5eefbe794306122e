"""Sorts the files of the working tree into its own, and those that either side may be lent."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from bench._api.cache import Cache, file_sha256, fingerprint
from bench._revisions import kinds
from bench._revisions.git import SUBMODULE, Repository, Revision

_LARGEST_HASHED = 1 << 20


@dataclass
class WorkingTree:
    repository: Repository
    files: dict[str, str] = field(default_factory=dict)
    """Its own: what is tracked, and what is neither ignored nor weights. See `Revision.files`."""
    untracked: list[str] = field(default_factory=list)
    """Those of its own that git does not know."""
    absent: list[str] = field(default_factory=list)
    """Those of its own whose content only git has, as in a sparse checkout."""
    lendable: set[Path] = field(default_factory=set)
    """Ignored files and folders, environments, and untracked weights."""

    @classmethod
    def of(cls, repository: Repository) -> "WorkingTree":
        tree = cls(repository)
        tree._add(repository)
        return tree

    def revision(self) -> Revision:
        head = self.repository.revision("HEAD")
        edits = sorted(head.files.items() ^ self.files.items())
        return Revision(head.commit, self.files, True, fingerprint(edits)[:8] if edits else "")

    def is_benchs(self, path: Path) -> bool:
        """What a run writes is no edit, or else no run could be resumed."""
        return kinds.is_record(path) or f"{path}{os.sep}".startswith(self._benchs_folders)

    @cached_property
    def _benchs_folders(self) -> tuple[str, ...]:
        folders = (*self.repository.outputs, Cache.default().root.resolve())
        return tuple(f"{folder}{os.sep}" for folder in folders)

    def _add(self, repository: Repository) -> None:
        top, status = repository.top, list(repository.status())
        edited = {path for letters, path in status if letters[1] not in " ?!"}
        to_hash, tracked_folders = {}, set()
        for path, entry, is_overlooked in repository.index():
            file = top / path
            name = self._name(file)
            tracked_folders.add(file.parent)
            if entry.startswith(SUBMODULE):
                if submodule := repository.submodule(path):
                    self._add(submodule)
                else:
                    self.files[name] = entry
            elif file.is_file() or file.is_symlink():
                self.files[name] = _identity(file) if path in edited else entry
                if is_overlooked and not file.is_symlink():
                    to_hash[path] = name
                if path not in edited and kinds.is_lfs_pointer(file):
                    self.absent.append(name)
            elif is_overlooked:
                self.files[name] = entry
                self.absent.append(name)
        for name, blob in zip(to_hash.values(), repository.hashes([*to_hash]), strict=True):
            self.files[name] = f"{self.files[name].split()[0]} {blob}"
        self._add_others(top, status, tracked_folders)

    def _add_others(self, top: Path, status: list[tuple[str, str]], tracked: set[Path]) -> None:
        @cache
        def whole(path: Path) -> Path | None:
            """Return the environment or cache that holds a path, ignored or not."""
            if path == top or path in tracked:
                return None
            is_one = kinds.is_environment(path) or kinds.is_tool_cache(path)
            return whole(path.parent) or (path if is_one else None)

        untracked = []
        for letters, path in status:
            if letters not in ("??", "!!"):
                continue
            for file in _files_in(top / path) if letters == "??" else [top / path]:
                if folder := whole(file if file.is_dir() else file.parent):
                    self.lendable.add(folder)
                elif letters == "!!":
                    self.lendable.add(file)
                elif not self.is_benchs(file):
                    untracked.append(file)
        # Beside a tracked v1.onnx, v2.onnx is a change that has yet to be added.
        versions = set(map(_unnumbered, filter(kinds.names_weights, self.files)))
        unrelated = (file for file in untracked if _unnumbered(self._name(file)) not in versions)
        weights = set(filter(_reaches_weights, unrelated))
        models = {file.parent for file in weights} - tracked
        for file in untracked:
            # Such as voice.onnx.json, or the config.json of a downloaded folder.
            is_companion = file.with_suffix("") in weights or (
                file.parent in models and kinds.is_part_of_model(file)
            )
            if file in weights or (is_companion and not kinds.can_run(file)):
                self.lendable.add(file)
            else:
                self.files[self._name(file)] = _identity(file)
                self.untracked.append(self._name(file))

    def _name(self, file: Path) -> str:
        return file.relative_to(self.repository.top).as_posix()


def _files_in(path: Path) -> Iterator[Path]:
    """Git does not enter another repository."""
    if path.is_symlink() or path.is_file():
        yield path
    elif path.is_dir() and os.access(path, os.R_OK):
        for child in (child for child in path.iterdir() if child.name != ".git"):
            yield from _files_in(child)


def _unnumbered(name: str) -> str:
    return re.sub(r"\d[\d.]*", "0", name)


def _reaches_weights(path: Path) -> bool:
    return any(map(kinds.is_weights, path.rglob("*") if path.is_dir() else [path]))


def _identity(file: Path) -> str:
    if file.is_symlink():
        return f"link {file.readlink()}"
    about = file.stat()
    if about.st_size > _LARGEST_HASHED or not os.access(file, os.R_OK):
        return f"{about.st_size} {about.st_mtime_ns}"
    return f"{about.st_mode:o} {file_sha256(file)}"
