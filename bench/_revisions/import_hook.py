"""Makes every Python process of one side import that side's code, and logs what it imported.

It is copied beside its settings as `sitecustomize.py`, so it reaches servers and programs too,
and may use only the standard library of an old Python.
"""

from __future__ import annotations

import json
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec
from pathlib import Path

TYPE_CHECKING = False  # Importing `typing` would lengthen each start.
if TYPE_CHECKING:
    from collections.abc import Sequence

SETTINGS, LOG = "settings.json", "imports.log"
_INSTALLED = {"site-packages", "dist-packages"}


class _OwnCodeFirst:
    def __init__(self, folder: Path) -> None:
        settings = json.loads((folder / SETTINGS).read_text(encoding="utf-8"))
        self._working_tree, self._root = Path(settings["working_tree"]), Path(settings["root"])
        self._packages: dict[str, str] = settings["packages"]
        self._changed = set(settings["changed"])
        self._log = folder / LOG
        self._note("process", str(os.getpid()))

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        found = (each.find_spec(name, path) for each in later if hasattr(each, "find_spec"))
        spec = next(filter(None, found), None)
        place = _place(spec)
        if place and self._is_in_working_tree(place):  # As an editable install would have it.
            folder = self._root / place.parent.relative_to(self._working_tree)
            spec = PathFinder.find_spec(name, [str(folder)]) or self._among_packages(name)
            if spec is None:
                raise ModuleNotFoundError(f"This revision has no module named {name!r}", name=name)
        elif spec is None or (place and _INSTALLED & set(place.parts)):
            spec = self._among_packages(name) or spec
        if spec and spec.has_location:
            is_own = self._root in Path(str(spec.origin)).parents
            if is_own and self._is_source(Path(str(spec.origin))):
                self._note("own", str(spec.origin))
            elif name in self._changed:
                self._note("foreign", name)
        return spec

    def _among_packages(self, name: str) -> ModuleSpec | None:
        return (
            PathFinder.find_spec(name, [self._packages[name]]) if name in self._packages else None
        )

    def _is_in_working_tree(self, place: Path) -> bool:
        is_python = Path(os.__file__).resolve().parent in place.parents
        is_inside = self._working_tree in place.parents and self._root not in place.parents
        return is_inside and not is_python and not _INSTALLED & set(place.parts)

    def _is_source(self, file: Path) -> bool:
        """An environment that is linked into the tree is not the revision's."""
        return self._root in file.resolve().parents

    def _note(self, kind: str, what: str) -> None:
        with self._log.open("a", encoding="utf-8") as log:
            log.write(json.dumps([kind, what]) + "\n")


def _place(spec: ModuleSpec | None) -> Path | None:
    """Return a package's folder or a module's file."""
    if spec is None:
        return None
    folders = list(spec.submodule_search_locations or ())
    found = folders[0] if folders else spec.origin if spec.has_location else None
    return Path(found).parent.resolve() / Path(found).name if found else None


def _install() -> None:
    folder = Path(__file__).parent
    sys.meta_path.insert(0, _OwnCodeFirst(folder))
    others = [entry for entry in sys.path if Path(entry) != folder]
    if (hidden := PathFinder.find_spec("sitecustomize", others)) and hidden.loader:
        hidden.loader.exec_module(module_from_spec(hidden))


if __name__ == "sitecustomize":
    _install()
