"""Finds out whether a backend can run, and leaves its files in the page cache."""

import platform
from dataclasses import asdict
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from bench._api.engine import EngineContext
from bench._api.errors import Unavailable


def check(engine: str, options: dict[str, Any], threads: int, install: str) -> dict[str, Any]:
    return asdict(imported(engine, install)(EngineContext(options, threads)).check())


def imported(target: str, install: str) -> Any:
    try:
        return resolve_name(target)
    except ImportError as error:
        raise Unavailable(f"{error}.", install) from error


def versions(packages: list[str]) -> dict[str, str]:
    from importlib import metadata  # Too slow an import for every worker.

    found = {"python": platform.python_version()}
    for package in packages:
        try:
            found[package] = metadata.version(package)
        except metadata.PackageNotFoundError:
            continue
    return found


def prime(targets: list[str], files: list[str]) -> None:
    for target in targets:
        resolve_name(target)
    for name in files:
        with Path(name).open("rb") as file:
            while file.read(1 << 20):
                pass
