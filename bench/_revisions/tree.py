"""A private copy of a revision, with weights and ignored files lent from the working tree.

All that its paths and links reach is copied, so that nothing which the code writes reaches the
user's files or the other side's. Copies are planned first, so that their size is known.
"""

import os
import shutil
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from bench._revisions import kinds
from bench._revisions.caches import Caches
from bench._revisions.copying import copy
from bench._revisions.environments import lay_out, names_its_place
from bench._revisions.git import Revision
from bench._revisions.mirror import Mirror
from bench._revisions.working_tree import WorkingTree

_SMALL = 1 << 20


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
    """The files to copy, each with the path in the repository through which it is lent."""
    lent: dict[Path, str] = field(default_factory=dict)
    """Likewise, the files and links that are not the revision's own."""
    stale: list[str] = field(default_factory=list)
    """The user's built files that were not lent."""
    successors: list[str] = field(default_factory=list)
    """The user's weights that were not lent, since they take the place of the revision's."""
    cached: set[str] = field(default_factory=set)
    """The paths in the repository through which `caches` may yet lend files."""
    _outside: set[Path] = field(default_factory=set)
    _above: set[Path] = field(default_factory=set)
    _environments: set[Path] = field(default_factory=set)
    _to_relocate: set[Path] = field(default_factory=set)

    @cached_property
    def linked(self) -> list[Path]:
        paths = self.working.repository.linked()
        return [*map(self.mirror.destination, paths), *(path.resolve() for path in paths)]

    @cached_property
    def caches(self) -> Caches:
        return Caches(self.mirror)

    @cached_property
    def to_compile(self) -> list[str]:
        return kinds.compiled_among(self.unsettled, [*self.revision.files, *self.unsettled])

    def plan(self, wrappers: Iterable[Path], remade: Collection[Path]) -> None:
        """Write what comes from git, and all links and folders.

        `remade` are the environments that the build makes from nothing.
        """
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
        for path in (*sorted(self.working.lendable), *wrappers):
            if not any(map(path.is_relative_to, remade)):
                self._lend_path(path, path.relative_to(top).as_posix())

    def write(self) -> None:
        for source in self.copies:
            copy(source, self.mirror.place_of(source))
        folders = [self.mirror.top, *self._environments]
        for file in map(self.mirror.place_of, self._to_relocate):
            is_small = file.is_file() and not file.is_symlink() and file.stat().st_size < _SMALL
            if is_small and (
                kinds.is_script(file) or kinds.holds_settings(file) or names_its_place(file)
            ):
                self.mirror.relocate(file, folders)
        above = (folder for path in (self.mirror.top, *self._outside) for folder in path.parents)
        self.mirror.fill_with_links({*above, *self._above})
        self.caches.make_home(self.linked)
        top = self.mirror.top
        for file in list(self.lent):
            is_data = file in self.copies and file.is_relative_to(top) and not kinds.can_run(file)
            if is_data and self.caches.withhold(file):
                self.cached.add(self.lent.pop(file))

    def is_lent(self, path: Path) -> bool:
        """What a build leaves in an environment is the side's own."""
        is_installed = any(map(path.is_relative_to, self._environments))
        return not self.is_to_be_built if is_installed else path in self.lent

    def _plan_working_tree(self) -> list[str]:
        """Return the paths of its links."""
        root, absent = self.mirror.root, set(self.working.absent)
        root.mkdir(parents=True)
        head = self.mirror.base / ".head"
        if absent:
            self.working.repository.export(self.revision.commit, head)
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
                self.copies[source] = ""
        shutil.rmtree(head, ignore_errors=True)
        return [name for name in self.revision.files if (root / name).is_symlink()]

    def _lend_path(self, source: Path, name: str) -> None:
        folder = self.mirror.place_of(source.parent)
        # The side may have a link or a file where the working tree has a folder.
        is_blocked = any(f.is_symlink() or f.is_file() for f in (folder, *folder.parents))
        if not is_blocked:
            folder.mkdir(parents=True, exist_ok=True)
            self._lend(source, name)

    def _lend(self, source: Path, name: str, *, in_tool_cache: bool = False) -> None:
        target = self.mirror.place_of(source)
        if source in self.copies or target.is_symlink() or target.is_file():
            return
        is_folder = source.is_dir() and not source.is_symlink()
        if (target.is_dir() and not is_folder) or self.working.is_benchs(source):
            return
        if not target.is_dir() and any(map(source.is_relative_to, self.linked)):
            target.symlink_to(source, target_is_directory=source.is_dir())
            self.lent[source] = name
        elif is_folder:
            self._lend_folder(source, name, in_tool_cache)
        elif not self._suits(source, name, in_tool_cache):
            return
        elif source.is_symlink():
            self.lent[source] = name
            self._link(source, source.readlink(), name)
        elif source.is_file() and os.access(source, os.R_OK):  # Not a socket or a pipe.
            self.copies[source] = self.lent[source] = name
            self._to_relocate.add(source)

    def _lend_folder(self, source: Path, name: str, in_tool_cache: bool) -> None:
        if source == self.mirror.base.parent or not os.access(source, os.R_OK | os.X_OK):
            return
        if kinds.is_environment(source) and not self.mirror.place_of(source).exists():
            self._lend_environment(source, name)
            return
        in_tool_cache = in_tool_cache or kinds.is_tool_cache(source)
        if source.name != ".git" and not (in_tool_cache and self.is_to_be_built):
            self.mirror.place_of(source).mkdir(exist_ok=True)
            for child in source.iterdir():
                self._lend(child, name, in_tool_cache=in_tool_cache)

    def _lend_environment(self, folder: Path, name: str) -> None:
        self._environments.add(folder)
        self.lent[folder] = name
        # Only a build is likely to write into an installed file, as `cp` does.
        for path in lay_out(folder, self.mirror.place_of(folder), shares=not self.is_to_be_built):
            if path.is_symlink():
                self._link(path, path.readlink(), name)
            else:
                self.copies[path] = name
                if names_its_place(path):
                    self._to_relocate.add(path)

    def _suits(self, file: Path, name: str, in_tool_cache: bool) -> bool:
        """What the user built suits a side only if it was built from the same sources."""
        if in_tool_cache and not kinds.is_library(file):
            return False
        if (file.parent, file.suffix) in self._retired:  # The code may load the newest there.
            self.successors.append(name)
            return False
        if self.is_to_be_built and not Path(os.path.realpath(file)).is_relative_to(self.mirror.top):
            return True  # Such as a runtime that the build needs.
        if (self.is_to_be_built or self.to_compile) and kinds.is_built(file):
            self.stale.append(name)
            return False
        # A module that was compiled in place is preferred to its source.
        module = file.with_name(f"{file.name.partition('.')[0]}.py")
        return not (kinds.is_library(file) and module in self._unsettled_files)

    @cached_property
    def _retired(self) -> set[tuple[Path, str]]:
        """The folders and suffixes of its weights that the working tree no longer tracks."""
        names = self.revision.files.keys() - self.working.files.keys()
        files = (self.mirror.top / name for name in names if kinds.names_weights(name))
        return {(file.parent, file.suffix) for file in files}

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
            self._above.add(path)
        else:
            self._lend_path(path, name)
        if path.is_dir():  # Also if nothing in it was lent.
            self.mirror.place_of(path).mkdir(parents=True, exist_ok=True)


def _is_part_of_system(path: Path) -> bool:
    """Such as /dev/null, or the interpreter behind a virtual environment."""
    is_special = path.exists() and not path.is_file() and not path.is_dir()
    is_program = path.is_file() and os.access(path, os.X_OK) and kinds.is_built(path)
    return is_special or is_program or path.parts[1:2] in (("proc",), ("sys",))
