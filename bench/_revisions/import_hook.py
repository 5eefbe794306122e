"""Makes every Python process of one side import that side's code, and logs what it ran.

It is copied beside its settings as `sitecustomize.py`, so it reaches servers and programs too,
and may use only the standard library of an old Python.
"""

from __future__ import annotations

import errno
import json
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec
from pathlib import Path

TYPE_CHECKING = False  # Importing `typing` would lengthen each start.
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

SETTINGS, LOG = "settings.json", "imports.log"
INSTALLED = {"site-packages", "dist-packages"}
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_IN_PLACE = ("os.truncate", "os.chmod", "os.utime")
# Audit events, and which of their arguments name a file that they change.
_CHANGES = {"os.rename": (0, 1), "os.link": (1,), "os.symlink": (1,)}
_CHANGES.update(dict.fromkeys(("os.remove", "os.rmdir", "os.mkdir", "shutil.rmtree"), (0,)))
_CHANGES.update(dict.fromkeys(_IN_PLACE, (0,)))
_WATCHED = {"open", "exec", "subprocess.Popen", "ctypes.dlopen", "sqlite3.connect", *_CHANGES}


class _Log:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._seen: set[tuple[int, str, str]] = set()

    def note(self, kind: str, what: object) -> None:
        entry = (os.getpid(), kind, str(what))
        if entry not in self._seen:
            self._seen.add(entry)
            with self._file.open("a", encoding="utf-8") as log:
                log.write(json.dumps(entry) + "\n")


class _OwnCodeFirst:
    def __init__(self, settings: dict[str, Any], log: _Log) -> None:
        self._working_tree, self._root = Path(settings["working_tree"]), Path(settings["root"])
        self._packages: dict[str, str] = settings["packages"]
        self._changed = set(settings["changed"])
        self._is_built: bool = settings["is_built"]
        self._logs_installed: bool = settings["logs_installed"]
        self._log = log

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
        elif spec is None or (place and INSTALLED & set(place.parts)):
            spec = self._among_packages(name) or spec
        if spec and spec.has_location:
            self._note(name, Path(str(spec.origin)))
        return spec

    def _note(self, name: str, file: Path) -> None:
        is_installed = bool(INSTALLED & set(file.parts))
        # Without a build, an environment in this tree is a copy of the user's.
        if (self._is_built or not is_installed) and self._root in file.resolve().parents:
            self._log.note("own", file)
        elif name in self._changed:
            self._log.note("foreign", name)
        elif is_installed and self._logs_installed:
            self._log.note("installed", file)

    def _among_packages(self, name: str) -> ModuleSpec | None:
        return (
            PathFinder.find_spec(name, [self._packages[name]]) if name in self._packages else None
        )

    def _is_in_working_tree(self, place: Path) -> bool:
        is_python = Path(os.__file__).resolve().parent in place.parents
        is_inside = self._working_tree in place.parents and self._root not in place.parents
        return is_inside and not is_python and not INSTALLED & set(place.parts)


class _FileWatch:
    """Sees code that is loaded by its path, and paths that lead back to the working tree."""

    def __init__(self, settings: dict[str, Any], log: _Log) -> None:
        self._working_tree: str = settings["working_tree"] + os.sep
        self._root: str = settings["root"] + os.sep
        self._mirror: str = settings["mirror"] + os.sep
        self._unlike = set(settings["unlike"])
        self._writable = tuple(folder + os.sep for folder in settings["writable"])
        self._log = log

    def hook(self) -> Callable[[str, tuple[Any, ...]], None]:
        def on_event(event: str, arguments: tuple[Any, ...]) -> None:
            if event in _WATCHED:  # Even `id` is audited, and a method is far slower to call here.
                self._see(event, arguments)

        return on_event

    def _see(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            writes = bool(arguments[2] & _WRITING)
            self._use(arguments[0], writes=writes, in_place=writes)
        elif event == "exec":
            self._use(getattr(arguments[0], "co_filename", None))
        elif event == "ctypes.dlopen":
            self._use(arguments[0])
        elif event == "sqlite3.connect":  # What follows is unseen, so only its mode can tell.
            name, _, query = os.fsdecode(arguments[0]).partition("?")
            writes = "mode=ro" not in query and "immutable=1" not in query
            self._use(_database_file(name), writes=writes, in_place=writes)
        elif event == "subprocess.Popen":
            folder = os.fsdecode(arguments[2] or "")
            for word in arguments[1] if isinstance(arguments[1], list) else ():
                path = os.path.realpath(Path(folder, os.fsdecode(word)))
                if path.startswith(self._working_tree):  # Its own Python logs the rest.
                    self._use(path)
        elif event != "os.mkdir" or not os.path.isdir(arguments[0]):  # noqa: PTH112
            for at in _CHANGES[event]:
                self._use(arguments[at], writes=True, in_place=event in _IN_PLACE)

    def _use(self, given: object, writes: bool = False, in_place: bool = False) -> None:
        if not isinstance(given, (str, bytes, os.PathLike)):
            return
        try:
            path = os.path.abspath(os.fsdecode(given))  # noqa: PTH100
            if not path.startswith(self._root):
                path = os.path.realpath(path)
        except (OSError, ValueError):
            return
        is_code = path.endswith(".py") and not writes and not INSTALLED & set(Path(path).parts)
        if path.startswith(self._working_tree) and not (path + os.sep).startswith(self._writable):
            name = path[len(self._working_tree) :].replace(os.sep, "/")
            if writes:
                if "__pycache__" not in name:  # Python does without bytecode.
                    self._log.note("wrote", name)
                raise PermissionError(errno.EACCES, "--revisions only reads the working tree", name)
            if name in self._unlike:
                self._log.note("strayed", name)
            elif is_code:
                self._log.note("own", self._root + name)
        elif is_code and path.startswith(self._root):
            self._log.note("own", path)
        elif in_place and path.startswith(self._mirror):
            _unshare(os.path.realpath(path), self._mirror)


def _database_file(name: str) -> str | None:
    if name.startswith("file:"):
        from urllib.parse import unquote, urlsplit  # Most code never needs it.

        name = unquote(urlsplit(name).path)
    return None if name in ("", ":memory:") else name


def _unshare(path: str, mirror: str) -> None:
    """Installed code is a hard link to the user's, until it is about to be changed."""
    file = Path(path)
    if path.startswith(mirror) and file.is_file() and (about := file.stat()).st_nlink > 1:
        own = file.with_name(f"{file.name}.{os.getpid()}")
        own.write_bytes(file.read_bytes())
        own.chmod(about.st_mode)
        own.replace(file)


def _place(spec: ModuleSpec | None) -> Path | None:
    """Return a package's folder or a module's file."""
    if spec is None:
        return None
    folders = list(spec.submodule_search_locations or ())
    found = folders[0] if folders else spec.origin if spec.has_location else None
    return Path(found).parent.resolve() / Path(found).name if found else None


def _install() -> None:
    folder = Path(__file__).parent
    settings, log = json.loads((folder / SETTINGS).read_text(encoding="utf-8")), _Log(folder / LOG)
    log.note("process", "")
    sys.meta_path.insert(0, _OwnCodeFirst(settings, log))
    if hasattr(sys, "addaudithook"):
        sys.addaudithook(_FileWatch(settings, log).hook())
    others = [entry for entry in sys.path if Path(entry) != folder]
    if (hidden := PathFinder.find_spec("sitecustomize", others)) and hidden.loader:
        hidden.loader.exec_module(module_from_spec(hidden))


if __name__ == "sitecustomize":
    _install()
