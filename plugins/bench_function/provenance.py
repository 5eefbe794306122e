"""Which code ran: the user's own files, and the packages that they stand on."""

import hashlib
import inspect
import sys
from collections.abc import Collection
from pathlib import Path
from types import ModuleType

_RUNTIMES = ("torch", "onnxruntime", "openvino", "jax", "tensorflow", "transformers")
_INSTALLED = {"site-packages", "dist-packages"}


def source_hash(module: ModuleType, folder: Path, earlier: Collection[str]) -> str:
    """Cover the module and what it brought in from the folder, alike on every machine.

    `earlier` names the modules that the worker had before.
    """
    later = (_file_of(each) for name, each in list(sys.modules.items()) if name not in earlier)
    files = {file for file in later if file and _is_own(file, folder)}
    files |= set(filter(None, [_file_of(module)]))
    sources = (file.read_bytes().replace(b"\r\n", b"\n") for file in files if file.is_file())
    digests = sorted(hashlib.sha256(source).digest() for source in sources)
    return hashlib.sha256(b"".join(digests)).hexdigest()[:8]


def versions(module: ModuleType) -> dict[str, str]:
    """Return those of the packages that the module names, and of the runtimes beneath them."""
    from importlib import metadata  # Slow and large, so only once the timing is over.

    origins = (
        value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
        for value in (module, *vars(module).values())
    )
    used = {origin.partition(".")[0] for origin in origins if isinstance(origin, str)}
    used |= sys.modules.keys() & _RUNTIMES
    owners = metadata.packages_distributions()
    names = {name for package in used for name in owners.get(package, ())}
    return {name: metadata.version(name) for name in sorted(names)}


def _file_of(module: object) -> Path | None:
    # Not `getattr`, which makes a lazy module import itself.
    name = inspect.getattr_static(module, "__file__", None)
    return Path(name) if isinstance(name, str) else None


def _is_own(file: Path, folder: Path) -> bool:
    """The folder may hold a virtual environment too, or all of Python."""
    is_installed = _INSTALLED & {*file.parts} or file.is_relative_to(Path(inspect.__file__).parent)
    return file.is_relative_to(folder) and not is_installed
