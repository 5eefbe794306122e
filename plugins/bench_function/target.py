"""Finds and imports the code that `call` names."""

import difflib
import importlib
import importlib.util
import inspect
import sys
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from bench import InputError, Unavailable

EXAMPLE = "Write it like `function[call=tts.py:speak]`, or `MODULE:NAME`."


@dataclass(frozen=True)
class Target:
    module: Path | str
    """A file, or a module's dotted name."""
    name: str
    folder: Path

    @classmethod
    def parse(cls, call: str, folder: Path) -> "Target":
        """Check all that can be checked without running the user's code."""
        if not folder.is_dir():
            raise InputError("Its `folder` does not exist.", "Correct it.")
        module, _, name = call.rpartition(":")
        if not _is_dotted(name) or not (module.endswith(".py") or _is_dotted(module)):
            raise InputError("Its `call` is not a file or module, a colon and a name.", EXAMPLE)
        if not module.endswith(".py"):
            return cls(module, name, folder)
        file = folder / Path(module).expanduser()
        if not file.is_file():
            raise InputError(f"There is no file {file}.", "Correct `call`, or give `folder`.")
        return cls(file, name, folder)

    def import_module(self) -> ModuleType:
        """Import as `python FILE` or `python -m MODULE` would, but not as `__main__`."""
        sys.argv[:] = [str(self.module)]  # Scripts parse their arguments as they are imported.
        sys.path.insert(0, str(self.folder))
        try:
            if isinstance(self.module, Path):
                return _import_file(self.module)
            return importlib.import_module(self.module)
        except ModuleNotFoundError as error:
            raise Unavailable(
                f"No module named '{error.name}'." if error.name else "A module is missing.",
                "Install it, or name an environment that has it with `python=`.",
                quote="" if error.name else str(error),
            ) from error

    def look_up(self, module: ModuleType) -> tuple[Any, str | None]:
        """Return a function, or a class and the method to call on its instance."""
        owner: Any = None
        found: Any = module
        for part in self.name.split("."):
            if not hasattr(found, part):
                raise InputError(f"`{_name_of(found)}` has no `{part}`.", _suggestion(found, part))
            owner, found = found, getattr(found, part)
        if inspect.isclass(found):
            if not any("__call__" in vars(base) for base in found.__mro__):
                raise InputError(
                    f"An instance of `{self.name}` cannot be called.",
                    f"Give it `__call__(self, text)`, or name a method, as in `{self.name}.speak`.",
                )
            return found, "__call__"
        if inspect.isclass(owner) and inspect.isfunction(inspect.getattr_static(owner, part)):
            return owner, part
        if not callable(found):
            raise InputError(f"`{self.name}` is not a function or a class.", EXAMPLE)
        return found, None


def _import_file(file: Path) -> ModuleType:
    # Within a package it gets its dotted name, so that its relative imports work.
    root, parts = file.parent, [file.stem] if file.stem != "__init__" else []
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root, parts = root.parent, [root.name, *parts]
    sys.path.insert(0, str(root))
    sys.path.append(str(file.parent))
    name = ".".join(parts)
    if not _is_dotted(name) or parts[0] in sys.modules:  # Such as bench.py or my-tts.py.
        name = "benchmarked_file"
    elif len(parts) > 1:
        return importlib.import_module(name)
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _is_dotted(text: str) -> bool:
    return all(part.isidentifier() for part in text.split("."))


def _name_of(owner: Any) -> str:
    if inspect.ismodule(owner) and getattr(owner, "__file__", None):
        return Path(str(owner.__file__)).name
    return str(getattr(owner, "__name__", type(owner).__name__))


def _suggestion(owner: Any, wanted: str) -> str:
    names = [n for n in dir(owner) if not n.startswith("_") and callable(getattr(owner, n, None))]
    if close := difflib.get_close_matches(wanted, names, n=1):
        return f"Did you mean `{close[0]}`?"
    return f"It has: {', '.join(names[:8])}." if names else EXAMPLE
