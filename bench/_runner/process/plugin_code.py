"""Where the code behind a "module:attribute" lies, found without importing it."""

from collections.abc import Iterable
from functools import cache
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from bench._api.cache import file_sha256, fingerprint
from bench._registry import FILE_PLUGINS, is_built_in


class _Plugin(NamedTuple):
    package: str
    distribution: str
    version: str
    is_built_in: bool


def lent_origins(targets: Iterable[str], *, is_own_environment: bool) -> list[dict[str, str]]:
    """Return the packages that a worker must borrow, and those that it borrows if it lacks them.

    Another environment's own copy of a plugin's package wins, as it may be what is under test.
    """
    ours = {"bench", "pluggy", *(plugin.package for plugin in _plugins() if plugin.is_built_in)}
    ours |= FILE_PLUGINS
    others = {*map(_package_of, targets), *_plugin_packages()} - ours
    if is_own_environment:
        return [_origins(ours | others), {}]
    return [_origins(ours), _origins(others)]


def lent_versions() -> dict[str, str]:
    return {plugin.distribution: plugin.version for plugin in _plugins()}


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


def _plugin_packages() -> set[str]:
    return {plugin.package for plugin in _plugins()}


@cache
def _plugins() -> list[_Plugin]:
    return [
        _Plugin(_package_of(entry.module), entry.dist.name, entry.dist.version, is_built_in(entry))
        for entry in entry_points(group="bench")
        if entry.dist
    ]
