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

from bench._revisions import import_hook
from bench._revisions.tree import Tree

_SOURCE_FOLDERS = ("src", "lib", "python", "*/src", "*/*/src")
_PYTHON = re.compile(r"python[\d.]*(?:\.exe)?")


@dataclass(frozen=True)
class Checkout:
    tree: Tree
    folder: Path
    """The variant's working folder, in the tree."""
    hook: Path
    """A folder of its own, for the import hook."""
    words: tuple[str, ...]
    """Those of its options that may name what runs."""

    def install_hook(self, changed: Iterable[str]) -> None:
        """`changed` holds the paths of the files in which the two revisions differ."""
        root = self.tree.root
        settings = {
            "working_tree": str(self.tree.repository.top),
            "root": str(root),
            "packages": dict(_packages({root, self.folder})),
            "changed": list(filter(None, (_module_name(root / path) for path in changed))),
        }
        (self.hook / import_hook.SETTINGS).write_text(json.dumps(settings), encoding="utf-8")
        (self.hook / import_hook.LOG).touch()
        shutil.copy(import_hook.__file__, self.hook / "sitecustomize.py")

    def moved(self, text: str) -> str:
        """Return the text with its paths into the working tree pointing into this one."""
        top = re.escape(str(self.tree.repository.top))
        return re.sub(rf"(?<![\w.-]){top}(?![\w.-])", lambda _: str(self.tree.root), text)

    def environment(self, variables: Mapping[str, str]) -> dict[str, str]:
        entries = filter(None, self.moved(variables.get("PYTHONPATH", "")).split(os.pathsep))
        paths = [self.hook, *(self.folder / entry for entry in entries)]
        path = os.pathsep.join(map(str, paths))
        return {**variables, "PYTHONPATH": path, "BENCH_REVISION": self.tree.revision.id}

    def own_code(self) -> set[Path]:
        """Return the revision's files that were imported, or are named as what runs."""
        named = (self.folder / self.moved(word) for word in self.words)
        files = {Path(os.path.normpath(file)) for file in named if _can_run(file)}
        files |= set(map(Path, self._logged("own")))
        return {
            file
            for file in files
            if file.resolve().is_relative_to(self.tree.root)
            and (file not in self.tree.lent or self.tree.revision.is_working_tree)
        }

    def why_not_own(self, worker_pid: int) -> str | None:
        """Return why the code that ran cannot be shown to be the revision's."""
        revision = self.tree.revision.short
        if foreign := self._logged("foreign"):
            return (
                f"It imported `{min(foreign)}` from outside {revision}, though the revisions "
                "differ in that module. Name the folder that holds the package in `env.PYTHONPATH`."
            )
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
        return None

    def _ran_unhooked_python(self, worker_pid: int) -> bool:
        hooked = set(map(int, self._logged("process")))
        names_python = any(_PYTHON.fullmatch(Path(word).name) for word in self.words)
        if names_python and hooked <= {worker_pid}:  # A program's has ended by now.
            return True
        return not hooked.issuperset(_pythons(worker_pid, hooked))

    def clear_log(self) -> None:
        """Call this before a worker starts, so that what is logged is that worker's."""
        (self.hook / import_hook.LOG).write_bytes(b"")

    def _logged(self, kind: str) -> set[str]:
        lines = (self.hook / import_hook.LOG).read_text(encoding="utf-8").split("\n")[:-1]
        return {what for logged, what in map(json.loads, lines) if logged == kind}


def words_of(values: Iterable[str]) -> tuple[str, ...]:
    """Split commands and `FILE:NAME` alike. A quoted path with spaces stays whole."""
    pattern = r"""(?<=")[^"]+(?=")|(?<=')[^']+(?=')|^[^:]+(?=:)|[^\s"':=]+"""
    return tuple(word for value in values for word in (*re.findall(pattern, value), *value.split()))


def _can_run(file: Path) -> bool:
    is_script = file.suffix in (".py", ".sh", ".js", ".mjs", ".jar", ".rb", ".pl")
    return os.path.isfile(file) and (is_script or os.access(file, os.X_OK))  # noqa: PTH113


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


def _packages(roots: Collection[Path]) -> Iterator[tuple[str, str]]:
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
