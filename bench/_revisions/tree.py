"""A private copy of a revision, with weights and ignored files lent from the working tree.

All that its paths and links reach is copied, so that nothing which the code writes reaches the
user's files or the other side's. Copies are planned first, so that their size is known.
"""

import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from pathlib import Path

from bench._revisions import kinds
from bench._revisions.copying import copy
from bench._revisions.git import Revision
from bench._revisions.mirror import Mirror
from bench._revisions.working_tree import WorkingTree

_SMALL = 1 << 20


class _Within(Enum):
    PROJECT = auto()
    ENVIRONMENT = auto()
    TOOL_CACHE = auto()


@dataclass
class Tree:
    working: WorkingTree
    revision: Revision
    mirror: Mirror
    unsettled: frozenset[str]
    """The files in which the sides and the working tree differ. Nothing says from which version
    of these the user last built."""
    is_to_be_built: bool
    copies: dict[Path, str] = field(default_factory=dict)
    """The files to copy, each with the path in the repository through which it is reached."""
    lent: dict[Path, str] = field(default_factory=dict)
    """Likewise, the files and links that are not the revision's own."""
    stale: list[str] = field(default_factory=list)
    """The user's built files that were not lent."""
    _outside: set[Path] = field(default_factory=set)
    _above: set[Path] = field(default_factory=set)
    _environments: set[Path] = field(default_factory=set)
    _to_relocate: set[Path] = field(default_factory=set)

    @cached_property
    def linked(self) -> list[Path]:
        paths = self.working.repository.linked()
        return [*map(self.mirror.destination, paths), *(path.resolve() for path in paths)]

    @cached_property
    def to_compile(self) -> list[str]:
        return kinds.compiled_among(self.unsettled, [*self.revision.files, *self.unsettled])

    def plan(self, wrappers: Iterable[Path]) -> None:
        """Write what comes from git, and all links and folders."""
        top = self.mirror.top
        if self.revision.is_working_tree:
            links = self._plan_working_tree()
        else:
            self.working.repository.export(self.revision.commit, self.mirror.root)
            self._to_relocate.update(top / name for name in self.revision.files)
            links = [name for name in self.revision.files if (self.mirror.root / name).is_symlink()]
        for name in links:
            text = (self.mirror.root / name).readlink()
            (self.mirror.root / name).unlink()
            self._link(top / name, text, name)
        for path in (*wrappers, *sorted(self.working.lendable)):
            self._lend_path(path, path.relative_to(top).as_posix())

    def write(self) -> None:
        for source in self.copies:
            copy(source, self.mirror.place_of(source))
        folders = [self.mirror.top, *self._environments]
        for file in map(self.mirror.place_of, self._to_relocate):
            is_small = file.is_file() and not file.is_symlink() and file.stat().st_size < _SMALL
            if is_small and (
                kinds.is_script(file) or kinds.holds_settings(file) or _places_environment(file)
            ):
                self.mirror.relocate(file, folders)
        above = (folder for path in (self.mirror.top, *self._outside) for folder in path.parents)
        self.mirror.fill_with_links({*above, *self._above})

    def _plan_working_tree(self) -> list[str]:
        """Return the paths of its links."""
        root, absent = self.mirror.root, set(self.working.absent)
        root.mkdir(parents=True)
        if absent:
            self.working.repository.export(self.revision.commit, head := self.mirror.base / ".head")
            absent = {name for name in absent if os.path.lexists(head / name)}
        for name in self.revision.files:
            source, target = self.mirror.top / name, root / name
            target.parent.mkdir(parents=True, exist_ok=True)
            self._to_relocate.add(source)
            if name in absent:
                (head / name).rename(target)
            elif source.is_symlink():
                target.symlink_to(source.readlink())
            elif source.is_file() and os.access(source, os.R_OK):
                self.copies[source] = name.partition("/")[0]
        return [name for name in self.revision.files if (root / name).is_symlink()]

    def _lend_path(self, source: Path, name: str) -> None:
        folder = self.mirror.place_of(source.parent)
        # The side may have a link or a file where the working tree has a folder.
        is_blocked = any(f.is_symlink() or f.is_file() for f in (folder, *folder.parents))
        if not is_blocked:
            folder.mkdir(parents=True, exist_ok=True)
            self._lend(source, name, _Within.PROJECT)

    def _lend(self, source: Path, name: str, within: _Within) -> None:
        target = self.mirror.place_of(source)
        if source in self.copies or target.is_symlink() or target.is_file():
            return
        if source.is_dir() and not source.is_symlink() and target.is_dir():
            self._lend_folder(source, name, within)
        elif target.is_dir() or self.working.is_benchs(source):
            return
        elif self._is_shared(source, within):
            target.symlink_to(source, target_is_directory=source.is_dir())
            self.lent[source] = name
        elif source.is_dir() and not source.is_symlink():
            self._lend_folder(source, name, within)
        elif within != _Within.ENVIRONMENT and not self._suits(source, name, within):
            return
        elif source.is_symlink():
            self.lent[source] = name
            self._link(source, source.readlink(), name)
        elif source.is_file() and os.access(source, os.R_OK):  # Not a socket or a pipe.
            self.copies[source] = self.lent[source] = name
            if within != _Within.ENVIRONMENT or _places_environment(source):
                self._to_relocate.add(source)

    def _lend_folder(self, source: Path, name: str, within: _Within) -> None:
        if source == self.mirror.base.parent or not os.access(source, os.R_OK | os.X_OK):
            return
        if within == _Within.PROJECT and kinds.is_environment(source):
            within = _Within.ENVIRONMENT
            self._environments.add(source)
        elif within == _Within.PROJECT and kinds.is_tool_cache(source):
            if source.name == ".git" or self.is_to_be_built:
                return
            within = _Within.TOOL_CACHE
        self.mirror.place_of(source).mkdir(exist_ok=True)
        for child in source.iterdir():
            self._lend(child, name, within)

    def _is_shared(self, source: Path, within: _Within) -> bool:
        if any(map(source.is_relative_to, self.linked)):
            return True
        # Installed libraries are most of an environment's gigabytes. Installers replace them
        # and never write into them, but a build might. macOS would load their neighbours twice.
        is_installed = within == _Within.ENVIRONMENT and kinds.is_library(source)
        may_share = is_installed and not self.is_to_be_built and sys.platform == "linux"
        return may_share and source.lstat().st_size > _SMALL

    def _suits(self, file: Path, name: str, within: _Within) -> bool:
        """What the user built suits a side only if it was built from the same sources."""
        if within == _Within.TOOL_CACHE and not kinds.is_library(file):
            return False
        if not file.resolve().is_relative_to(self.mirror.top):
            return True
        if (self.is_to_be_built or self.to_compile) and kinds.is_built(file):
            self.stale.append(name)
            return False
        # A module that was compiled in place is preferred to its source.
        module = file.with_name(f"{file.name.partition('.')[0]}.py")
        return not (kinds.is_library(file) and module in self._unsettled_files)

    @cached_property
    def _unsettled_files(self) -> set[Path]:
        return {self.mirror.top / name for name in self.unsettled}

    def _link(self, source: Path, text: Path, name: str) -> None:
        link, top = self.mirror.place_of(source), self.mirror.top
        reached = self.mirror.destination(source.parent / text)
        is_inside = reached.is_relative_to(top)
        if is_inside and source.is_relative_to(top) and not text.is_absolute():
            link.symlink_to(text, target_is_directory=reached.is_dir())
        elif not is_inside and _is_part_of_system(reached):
            link.symlink_to(source.parent.resolve() / text)
        else:
            link.symlink_to(self.mirror.place_of(reached), target_is_directory=reached.is_dir())
            if not is_inside and reached not in self._outside:
                self._outside.add(reached)
                self._lend_outside(reached, name)

    def _lend_outside(self, path: Path, name: str) -> None:
        # A folder that holds the repository or its copy, such as /tmp, cannot be copied into it.
        if self.mirror.top.is_relative_to(path) or self.mirror.base.is_relative_to(path):
            self.mirror.place_of(path).mkdir(parents=True, exist_ok=True)
            self._above.add(path)
        else:
            self._lend_path(path, name)


def _is_part_of_system(path: Path) -> bool:
    """Such as /dev/null, or the interpreter behind a virtual environment."""
    is_special = path.exists() and not path.is_file() and not path.is_dir()
    is_program = path.is_file() and os.access(path, os.X_OK) and kinds.is_built(path)
    return is_special or is_program or path.parts[1:2] in (("proc",), ("sys",))


def _places_environment(file: Path) -> bool:
    """Whether it may name the folder of its environment, or of an editable install."""
    is_install = file.suffix in (".pth", ".egg-link") or file.name.startswith("__editable__")
    return is_install or file.name == "pyvenv.cfg" or file.parent.name in ("bin", "Scripts")
