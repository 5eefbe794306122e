"""One variant's use of a revision's tree: its paths, its imports, and the proof that it ran."""

import json
import os
import re
import shutil
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from bench._api.cache import Cache
from bench._revisions import import_hook
from bench._revisions.installed import InstalledChanges
from bench._revisions.kinds import can_run
from bench._revisions.tree import Tree

_SOURCE_FOLDERS = ("src", "lib", "python", "*/src", "*/*/src")
_PYTHON = re.compile(r"python[\d.]*(?:\.exe)?")
_MODULE = re.compile(r"(?<= -m )[\w.]+(?!\S)|(?<!\S)[\w.]+(?=:[A-Za-z_])")
OWN_PATHS = "Have the code find its files from `__file__` or from its working folder."


@dataclass(frozen=True)
class Checkout:
    tree: Tree
    folder: Path
    """The variant's working folder, in the tree."""
    hook: Path
    """A folder of its own, for the import hook."""
    words: tuple[str, ...]
    """Those of its options that may name what runs."""
    installed: InstalledChanges

    def install_hook(self, changed: Iterable[str]) -> None:
        """`changed` holds the paths of the files in which the two revisions differ."""
        tree, top, root = self.tree, self.tree.mirror.top, self.tree.mirror.root
        unlike = {name for name, _ in tree.revision.files.items() ^ tree.working.files.items()}
        settings = {
            "working_tree": str(top),
            "root": str(root),
            "mirror": str(tree.mirror.base),
            "packages": dict(packages_in({root, self.folder})),
            "changed": list(filter(None, (_module_name(root / path) for path in changed))),
            "unlike": [name for name in unlike if top / name not in tree.lent],
            "writable": list(map(str, self.writable)),
            "is_built": tree.is_to_be_built,
            "logs_installed": self.installed.is_about_python,
        }
        (self.hook / import_hook.SETTINGS).write_text(json.dumps(settings), encoding="utf-8")
        (self.hook / import_hook.LOG).touch()
        shutil.copy(import_hook.__file__, self.hook / "sitecustomize.py")

    def environment(self, variables: Mapping[str, str]) -> dict[str, str]:
        moved = {**variables, **self.tree.mirror.moved_variables(variables)}
        # What the variant's own options set is left as it is.
        own = self.tree.caches.variables
        moved |= {name: own[name] for name in own if variables.get(name) == os.environ.get(name)}
        entries = filter(None, moved.get("PYTHONPATH", "").split(os.pathsep))
        paths = [self.hook, *(self.folder / entry for entry in entries)]
        path = os.pathsep.join(map(str, paths))
        return {**moved, "PYTHONPATH": path, "BENCH_REVISION": self.tree.revision.id}

    def own_code(self) -> set[Path]:
        """Return the revision's files that were loaded, or are named as what runs."""
        mirror = self.tree.mirror
        named = (self.folder / mirror.moved(word) for word in self.words)
        files = {file.parent.resolve() / file.name for file in named if can_run(file)}
        files |= {Path(file) for _, file in self._logged("own")}
        return {
            file
            for file in files
            if file.is_relative_to(mirror.root)
            and file.is_file()
            and (
                self.tree.revision.is_working_tree
                or not self.tree.is_lent(mirror.top / file.relative_to(mirror.root))
            )
        }

    def why_not_own(self, worker_pid: int) -> str | None:
        """Return why the code that ran cannot be shown to be the revision's."""
        revision = self.tree.revision.short
        if foreign := self._first("foreign"):
            return (
                f"It imported `{foreign}` from outside {revision}, though the revisions "
                "differ in that module. Name the folder that holds the package in `env.PYTHONPATH`."
            )
        if trespass := self.trespass():
            return trespass
        if self._ran_unhooked_python(worker_pid):
            return (
                f"Its Python ignored or replaced PYTHONPATH, so it cannot be held to {revision}. "
                "Leave out -I, -E and -S, and have scripts add to PYTHONPATH and not replace it."
            )
        if not self.own_code():
            return (
                f"Nothing shows that it ran any code of {revision}. Name a file of the repository "
                "in its options, and if that must be compiled, say how with `build`."
            )
        # What a worker imports only to start a program is not the program's.
        running = {pid for pid, _ in self._logged("own")}
        imported = {Path(file) for pid, file in self._logged("installed") if pid in running}
        return self.installed.why_not_run(imported, ran_python=bool(running))

    def trespass(self) -> str | None:
        """Return what it did in the working tree. That explains a failure, too."""
        if strayed := self._first("strayed"):
            revision = self.tree.revision.short
            return (
                f"It used the working tree's {strayed}, which is not as in {revision}. {OWN_PATHS}"
            )
        if self._first("wrote"):  # The code chose that name, so it may not be posted.
            return f"It tried to write in the working tree, and was stopped. {OWN_PATHS}"
        return None

    @property
    def writable(self) -> set[Path]:
        """The first three are bench's own, which the user may keep inside the repository."""
        ours = (self.tree.mirror.base.parent, self.hook.parent, Cache.default().root)
        return {path.resolve() for path in (*ours, *self.tree.linked)}

    def _ran_unhooked_python(self, worker_pid: int) -> bool:
        hooked = {pid for pid, _ in self._logged("process")}
        names_python = any(_PYTHON.fullmatch(Path(word).name) for word in self.words)
        if names_python and hooked <= {worker_pid}:  # A program's has ended by now.
            return True
        return not hooked.issuperset(_pythons(worker_pid, hooked))

    def clear_log(self) -> None:
        """Call this before a worker starts, so that what is logged is that worker's."""
        (self.hook / import_hook.LOG).write_bytes(b"")

    def _first(self, kind: str) -> str | None:
        return min((what for _, what in self._logged(kind)), default=None)

    def _logged(self, kind: str) -> set[tuple[int, str]]:
        """Return what was logged, and by which process."""
        lines = (self.hook / import_hook.LOG).read_text(encoding="utf-8").split("\n")[:-1]
        entries = (json.loads(line) for line in lines if f'"{kind}"' in line)
        return {(pid, what) for pid, logged, what in entries if logged == kind}


def words_of(values: Iterable[str]) -> tuple[str, ...]:
    """Split commands and `FILE:NAME` alike, and give a module as its file too.

    A quoted path with spaces stays whole.
    """
    pattern = r"""(?<=")[^"]+(?=")|(?<=')[^']+(?=')|^[^:]+(?=:)|[^\s"':=]+"""
    words = []
    for value in values:
        modules = (f"{name.replace('.', '/')}.py" for name in _MODULE.findall(value))
        words += [*re.findall(pattern, value), *value.split(), *modules]
    return tuple(words)


def _pythons(worker_pid: int, hooked: Collection[int]) -> Iterator[int]:
    """Yield the worker's Python descendants, but for forks, which inherit the hook."""
    with suppress(psutil.Error):
        for child in psutil.Process(worker_pid).children(recursive=True):
            with suppress(psutil.Error):
                parents = {parent.pid for parent in child.parents()} - {worker_pid}
                is_fork = child.cmdline() == psutil.Process(worker_pid).cmdline()
                is_covered = is_fork or any(pid in hooked for pid in parents)
                if _PYTHON.fullmatch(Path(child.exe()).name) and not is_covered:
                    yield child.pid


def packages_in(roots: Collection[Path]) -> Iterator[tuple[str, str]]:
    """Yield the top-level modules that lie where projects keep them, and their folders."""
    nested = (f for root in roots for pattern in _SOURCE_FOLDERS for f in root.glob(pattern))
    for folder in (*sorted(nested), *sorted(roots)):
        if folder.is_dir() and (folder in roots or not (folder / "__init__.py").exists()):
            for entry in (*folder.glob("*.py"), *(f.parent for f in folder.glob("*/__init__.py"))):
                if entry.stem not in sys.stdlib_module_names:
                    yield entry.stem, str(folder)


def _module_name(file: Path) -> str:
    """A file outside any package has none: too many libraries share names such as `utils`."""
    if file.suffix != ".py":
        return ""
    packages = []
    for folder in file.parents:
        if not (folder / "__init__.py").is_file():
            break
        packages.append(folder.name)
    return ".".join([*reversed(packages), file.stem]).removesuffix(".__init__") if packages else ""
