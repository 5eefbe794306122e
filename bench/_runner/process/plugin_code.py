"""Where the code behind a "module:attribute" lies, found without importing it."""

from collections.abc import Iterable
from functools import cache
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path

from bench._api.cache import file_sha256, fingerprint


def lent_origins(targets: Iterable[str]) -> dict[str, str]:
    """Return the packages that a worker borrows. One plugin may build on any other."""
    return _origins({"bench", "pluggy", *map(_package_of, targets), *_plugin_packages()})


def source_fingerprint(targets: Iterable[str]) -> str:
    """Stands in for a version, which editing does not move. It covers the plugins named within."""
    own = _sources(map(_package_of, targets))
    text = b"".join(path.read_bytes() for path in own)
    named = _sources(name for name in _plugin_packages() if name.encode() in text)
    return fingerprint(sorted(map(file_sha256, own | named)))


def _sources(packages: Iterable[str]) -> set[Path]:
    found = set()
    for origin in map(Path, _origins(packages).values()):
        files = origin.parent.rglob("*") if origin.stem == "__init__" else [origin]
        found |= {path for path in files if path.suffix in (".py", ".json")}
    return found


def _origins(packages: Iterable[str]) -> dict[str, str]:
    specs = filter(None, map(find_spec, packages))
    return {spec.name: spec.origin for spec in specs if spec.origin}


def _package_of(target: str) -> str:
    return target.partition(":")[0].partition(".")[0]


@cache
def _plugin_packages() -> set[str]:
    return {_package_of(entry.module) for entry in entry_points(group="bench")}
