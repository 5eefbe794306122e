"""A private copy of a revision, with what git does not track lent from the working tree.

Lent files are copied, so that nothing which the code writes reaches the user's. Only large
files, such as weights, and folders of very many are linked.
"""

import itertools
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from bench._api.errors import InputError
from bench._revisions.git import Repository, Revision
from bench._revisions.kinds import is_built, is_environment, is_tool_cache

_LARGEST_COPY = 16 << 20
_MOST_COPIES = 5000


@dataclass
class Tree:
    repository: Repository
    revision: Revision
    root: Path
    lends_built_code: bool
    """Only if it was built from the same sources as this revision's."""
    lent: set[Path] = field(default_factory=set)
    """The files under `root` that are not the revision's own."""
    _environments: list[Path] = field(default_factory=list)

    def write(self) -> None:
        top = self.repository.top
        self._write(self.repository, self.revision.commit, self.root)
        for path in self.repository.untracked():
            self._lend(top / path)

    def link_environments(self) -> None:
        """Call this after any build, which may make its own and must not alter the user's."""
        for folder in self._environments:
            if not os.path.lexists(target := self.place_of(folder)):
                target.parent.mkdir(parents=True, exist_ok=True)
                target.symlink_to(folder, target_is_directory=True)

    def place_of(self, path: Path) -> Path:
        """Return where a path of the working tree lies in this one."""
        top = self.repository.top
        return self.root / path.relative_to(top) if path.is_relative_to(top) else path

    def borrow(self, file: Path) -> None:
        """Take a file from the working tree, unless the revision has its own."""
        if os.path.lexists(target := self.place_of(file)):
            return
        if self.lends_built_code or not is_built(file):
            _put(file, target)
            self.lent.add(target)

    def _write(self, repository: Repository, commit: str, root: Path) -> None:
        if self.revision.is_working_tree:
            root.mkdir(parents=True, exist_ok=True)
            for path in repository.tracked():
                source = repository.top / path
                if (source / ".git").exists():
                    self._write(Repository(source), commit, root / path)
                elif source.is_file() or source.is_symlink():
                    _put(source, root / path)
            return
        for path, pinned in repository.export(commit, root).items():
            if not (repository.top / path / ".git").exists():
                continue  # It is empty in the working tree too.
            try:
                self._write(Repository(repository.top / path), pinned, root / path)
            except InputError:
                raise InputError(
                    f"The submodule {path} lacks the commit that {commit[:7]} needs.",
                    "Run `git fetch` in it.",
                ) from None

    def _lend(self, source: Path) -> None:
        target = self.place_of(source)
        if not source.is_dir():
            # An unreadable file is of no use to the code either. A socket or a pipe is not copied.
            with suppress(PermissionError, NotADirectoryError, FileExistsError):
                is_wanted = self.revision.is_working_tree or not self._is_working_trees_code(source)
                if is_wanted and source.is_file():
                    self.borrow(source)
        elif is_environment(source):
            self._environments.append(source)
        elif is_tool_cache(source):
            return
        elif source.is_symlink() or _has_many_files(source):
            if not os.path.lexists(target):
                target.parent.mkdir(parents=True, exist_ok=True)
                target.symlink_to(source, target_is_directory=True)
                self.lent.add(target)
        else:
            for child in _children(source):
                self._lend(child)

    def _is_working_trees_code(self, file: Path) -> bool:
        """Such as a new module, or one compiled in place, which is preferred to its source."""
        module = self.place_of(file).with_name(f"{file.name.partition('.')[0]}.py")
        is_compiled = file.suffix in (".so", ".pyd") and module.is_file()
        return (
            is_compiled
            or file.relative_to(self.repository.top).as_posix() in self.repository.edited
        )


def _put(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_symlink() and not source.is_file():
        target.symlink_to(source.readlink())
    elif source.stat().st_size > _LARGEST_COPY and not is_built(source):
        target.symlink_to(source)
    else:
        shutil.copy2(source, target)


def _children(folder: Path) -> Iterator[Path]:
    with suppress(PermissionError):
        yield from folder.iterdir()


def _has_many_files(folder: Path) -> bool:
    return any(itertools.islice(folder.rglob("*"), _MOST_COPIES, None))
